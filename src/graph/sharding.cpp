#include "graph/sharding.h"

namespace taper::shard {

Split all_alike(const Cut& cut) {
  Split split;
  for (int64_t port = 0; port < std::ssize(cut.ports); ++port) {
    if (cut.dim >= cut.ports[port].rank() || cut.size(port, cut.dim) % cut.block != 0) return {};
    split.push_back(cut.through(port, cut.dim));
  }
  return split;
}

}  // namespace taper::shard
