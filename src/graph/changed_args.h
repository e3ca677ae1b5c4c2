// For passes that make a node again on other operands.
#pragma once

#include <algorithm>

#include "graph/graph.h"

namespace taper {

// A copy of the node's arguments, with `change` applied to each tensor in turn.
template <class Change>
std::span<Arg> changed_args(const Node& node, const Change& change) {
  const std::span<Arg> args = Tracer::current().region().copy<Arg>(node.args);
  for (Arg& arg : args) {
    if (arg.kind() == Arg::Kind::kList) {
      const Arg own = Arg::list(arg.items().size());
      std::ranges::copy(arg.items(), own.items().begin());
      arg = own;
    }
    for (Arg& item : arg.flat()) {
      if (item.kind() == Arg::Kind::kTensor) item = change(item.tensor());
    }
  }
  return args;
}

}  // namespace taper
