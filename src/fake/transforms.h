// An export marks where vmap and jvp begin and end with nodes, and not with subgraphs.
#pragma once

#include <span>
#include <string_view>

#include "formats/program.h"

namespace taper {

// The last part of a node's target, as in "_make_dual".
std::string_view transform_step(const ExportedNode& node);

// The nodes from the start of the innermost open transform up to the current one. `starts` and `ends` list
// steps, each followed by a space.
std::span<const ExportedNode> transformed_nodes(const char* starts, const char* ends);

}  // namespace taper
