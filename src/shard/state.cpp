#include "shard/state.h"

#include <cstring>

namespace taper::shard {
namespace {

Tensor part_along(const Tensor& whole, const Placement& cut, const MeshAxis& axis) {
  const Share share = share_of(cut.units, axis.size, axis.rank);
  std::vector<int64_t> shape(whole.shape().begin(), whole.shape().end());
  shape[cut.dim] = shape[cut.dim] / cut.units * share.count;
  Tensor part = Tensor::empty(whole.dtype(), shape);
  if (part.numel() == 0) return part;
  int64_t blocks = cut.blocks.bits();
  for (int64_t dim = 0; dim < cut.dim; ++dim) blocks *= shape[dim];
  const size_t unit = whole.numel() / blocks / cut.units * element_size(whole.dtype());
  for (int64_t block = 0; block < blocks; ++block) {
    std::memcpy(static_cast<std::byte*>(part.data()) + block * share.count * unit,
                static_cast<const std::byte*>(whole.data()) + (block * cut.units + share.first) * unit,
                share.count * unit);
  }
  return part;
}

}  // namespace

Tensor kept_part(Tensor whole, std::span<const Placement> placements, std::span<const MeshAxis> mesh) {
  for (size_t at = 0; at < placements.size(); ++at) {
    if (placements[at].is_shard()) whole = part_along(whole.contiguous(), placements[at], mesh[at]);
  }
  return whole;
}

}  // namespace taper::shard
