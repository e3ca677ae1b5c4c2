#include "shard/redistribute.h"

#include "ops/ops.h"
#include "shard/exchange.h"

namespace taper::shard {
namespace {

Value own_part(Value whole, const Placement& cut, const MeshAxis& axis) {
  const SymInt block = block_of(whole.type(), cut);
  const SymInt unit = block / cut.units;
  const Share share = share_of(cut.units, axis.size, axis.rank);
  if (cut.blocks.is(1)) return slice(whole, cut.dim, unit * share.first, unit * share.count);
  const Value blocks = reshape(whole, {product(whole.shape().slice(0, cut.dim)) * cut.blocks, block,
                                       product(whole.shape().slice(cut.dim + 1))});
  return reshape(slice(blocks, 1, unit * share.first, unit * share.count),
                 local_type(whole.type(), cut, axis).shape);
}

// Only sums are left to the network: MPI's extremes do not say what becomes of a NaN.
Value reduced_here(Value partial, Reduction reduction, const MeshAxis& axis) {
  const Value all =
      exchange(reshape(partial, {1, partial.numel()}), {partial.dtype(), {axis.size, partial.numel()}},
               Placement::shard(0, 1, axis.size), {}, axis);
  const Operator& op = reduction == Reduction::kProd ? kProd : reduction == Reduction::kMax ? kAmax : kAmin;
  return reshape(call(op, {all, Ints{0}}), partial.shape());
}

}  // namespace

Value redistribute(Value local, const TensorType& whole, const Placement& from, const Placement& to,
                   const MeshAxis& axis) {
  if (from == to) return local;
  const bool is_sum = from == Placement::partial();
  if (to.is_shard() && (is_sum || (from.is_shard() && from.dim != to.dim)))
    return exchange(local, whole, from, to, axis);
  if (from.is_shard() || is_sum) {
    local = exchange(local, whole, from, {}, axis);
  } else if (from.is_partial()) {
    local = reduced_here(local, from.reduction, axis);
  }
  if (to.is_shard()) return own_part(local, to, axis);
  return to.is_partial() && axis.rank > 0 ? neutral(whole, to.reduction) : local;
}

Value neutral(const TensorType& type, Reduction reduction) {
  // Adding -0.0 changes nothing, not even the sign of a zero.
  Scalar fill = is_float(type.dtype) ? Scalar(-0.0) : Scalar(0);
  if (reduction == Reduction::kProd) fill = 1;
  if (reduction == Reduction::kMax) fill = lowest_of(type.dtype);
  if (reduction == Reduction::kMin) fill = highest_of(type.dtype);
  return full(type.shape, fill, type.dtype);
}

}  // namespace taper::shard
