// The one operator that communicates. It is in no registry but a sharded model's.
#pragma once

#include <optional>
#include <string_view>

#include "graph/graph.h"
#include "shard/placement.h"

namespace taper::shard {

// From a shard or a partial sum, to the whole or to a shard along another dimension. `axis` must outlive the
// plan.
Value exchange(Value local, const TensorType& whole, const Placement& from, const Placement& to,
               const MeshAxis& axis);

// What a rank sends if the ranks pass pieces round a ring.
double bytes_sent(double whole_bytes, const Placement& from, const Placement& to, int64_t ranks);

struct Collective {
  std::string_view name;  // "all-gather", "all-reduce", "reduce-scatter" or "all-to-all"
  const MeshAxis* axis = nullptr;
  TensorType whole;
  int64_t sent = 0;
  Origin origin;
};

std::optional<Collective> as_collective(const Node& node);

}  // namespace taper::shard
