// How a tensor lies over the ranks along one axis of a mesh.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "graph/value.h"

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

enum class Reduction : uint8_t { kSum, kProd, kMax, kMin };

struct Placement {
  enum class Kind : uint8_t { kReplicate, kShard, kPartial };

  static Placement shard(int64_t dim, int64_t blocks = 1, int64_t units = 0) {
    return {Kind::kShard, Reduction::kSum, dim, blocks, units};
  }
  static Placement partial(Reduction reduction = Reduction::kSum) { return {Kind::kPartial, reduction}; }

  bool is_whole() const { return kind == Kind::kReplicate; }
  bool is_shard() const { return kind == Kind::kShard; }
  bool is_partial() const { return kind == Kind::kPartial; }
  bool same_cut(const Placement& other) const {
    return is_shard() && other.is_shard() && dim == other.dim && blocks == other.blocks;
  }
  bool operator==(const Placement&) const = default;

  Kind kind = Kind::kReplicate;
  Reduction reduction = Reduction::kSum;

  // The dimension is `blocks` blocks of `units` equal units each. A rank has the same units of every block,
  // which is what lets a shard of heads survive a reshape that merges them with the batch.
  int64_t dim = 0;
  int64_t blocks = 1;
  int64_t units = 0;
};

// One for each of a node's tensor operands, and then for each of its results.
using Split = std::vector<Placement>;

// A rank's units. As with torch.chunk, the last ranks may get fewer, or none.
struct Share {
  int64_t first = 0;
  int64_t count = 0;
};
Share share_of(int64_t units, int64_t ranks, int64_t rank);

// What a rank holds of a tensor.
TensorType local_type(TensorType whole, const Placement& placement, const MeshAxis& axis);

// "Replicate", "Shard(1)", "Shard(0, 3)" for three blocks, "Partial(sum)"
void append_text(std::string& out, const Placement& placement);

}  // namespace taper::shard
