#include "shard/placement.h"

#include <array>

namespace taper::shard {

Share share_of(int64_t units, int64_t ranks, int64_t rank) {
  const int64_t most = (units + ranks - 1) / ranks;
  const int64_t first = std::min(units, rank * most);
  return {first, std::min(most, units - first)};
}

SymInt block_of(const TensorType& whole, const Placement& cut) {
  return exact_quotient(whole.shape[cut.dim], cut.blocks).value_or(0);
}

TensorType local_type(TensorType whole, const Placement& placement, const MeshAxis& axis) {
  if (!placement.is_shard()) return whole;
  SymInt& size = whole.shape[placement.dim];
  size = size / placement.units * share_of(placement.units, axis.size, axis.rank).count;
  return whole;
}

void append_text(std::string& out, const Placement& placement) {
  constexpr std::array kReductions = {"sum", "prod", "max", "min"};
  if (placement.is_whole()) return append(out, "Replicate");
  if (placement.is_partial())
    return append(out, "Partial({})", kReductions[static_cast<size_t>(placement.reduction)]);
  if (placement.blocks.is(1)) return append(out, "Shard({})", placement.dim);
  append(out, "Shard({}, {})", placement.dim, placement.blocks);
}

}  // namespace taper::shard
