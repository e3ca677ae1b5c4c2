// Computes a loss over many classes a few rows at a time, so that the logits never exist whole.
#pragma once

#include <vector>

#include "graph/graph.h"

namespace taper {

inline constexpr int64_t kManyClasses = 4096;

// Changes the current graph: follow() then gives what stands for a value. `sources` are what will be
// differentiated by. Returns the nodes that the backward pass had better compute again than keep.
std::vector<Node*> split_wide_losses(Values sources, bool is_short_of_memory);

}  // namespace taper
