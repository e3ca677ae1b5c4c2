// Prints a decomposition for people.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "graph/graph.h"

namespace taper {

// The primitives that the outputs need, one a line, and a last line with any fused kernels that stand in for
// some. Broadcast numbers are written in place. `inputs` names the inputs by their indices.
std::string print_parts(const Graph& graph, std::span<const std::string> inputs);

}  // namespace taper
