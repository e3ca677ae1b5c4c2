// Finds the layers that a value comes from.
#pragma once

#include <algorithm>

#include "graph/graph.h"

namespace taper {

// Whether `is_sought` holds for one of the nearest nodes that `value` is computed from. Looking no further
// keeps a pass linear in the size of the graph.
inline bool follows_closely(Value value, bool (*is_sought)(const Node&)) {
  constexpr size_t kNearest = 64;
  std::vector<const Node*> nodes = {&value.node()};
  for (size_t at = 0; at < nodes.size(); ++at) {
    if (is_sought(*nodes[at])) return true;
    nodes[at]->for_each_operand([&](const Arg& operand) {
      const Node* const maker = &operand.tensor().node();
      if (!maker->constant && nodes.size() < kNearest && std::ranges::find(nodes, maker) == nodes.end())
        nodes.push_back(maker);
    });
  }
  return false;
}

}  // namespace taper
