// Has the backward pass compute activations again, in place of keeping them.
#pragma once

#include <span>

#include "graph/graph.h"

namespace taper {

struct KeptBytes {
  int64_t planned;  // at the sizes being lowered for
  bool is_least;    // a smaller allowance would not lower it
};

// The current graph has no dead nodes, and its first `forward` ones are the forward pass. Those of `always`
// are computed again in any case, and then as few as it takes to keep within `allowance`.
KeptBytes recompute_activations(int64_t forward, std::span<Node* const> always, int64_t allowance);

}  // namespace taper
