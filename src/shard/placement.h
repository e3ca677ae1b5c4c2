// What a placement leaves to each rank along one axis of a mesh.
#pragma once

#include <cstdint>
#include <string>

#include "graph/sharding.h"

namespace taper::shard {

class Communicator;

// One axis of a mesh, as one rank sees it.
struct MeshAxis {
  int64_t size = 1;
  int64_t rank = 0;
  Communicator* peers = nullptr;  // null where the plan is only looked at
};

inline constexpr int64_t kMaxMeshAxes = 2;
inline constexpr int64_t kMaxRanks = 65536;

// A rank's units. As with torch.chunk, the last ranks may get fewer, or none.
struct Share {
  int64_t first = 0;
  int64_t count = 0;
};
Share share_of(int64_t units, int64_t ranks, int64_t rank);

// The length of one of a cut's blocks, or 0 if the dimension is not made of that many.
SymInt block_of(const TensorType& whole, const Placement& cut);

// What a rank holds of a tensor.
TensorType local_type(TensorType whole, const Placement& placement, const MeshAxis& axis);

// "Replicate", "Shard(1)", "Shard(0, 3)" for three blocks, "Partial(sum)"
void append_text(std::string& out, const Placement& placement);

}  // namespace taper::shard
