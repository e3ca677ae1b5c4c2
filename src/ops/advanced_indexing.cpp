// x[i, :, mask]: the indexed dimensions are merged into one, and the indices into one position along it.
#include "ops/ops.h"

namespace taper {
namespace {

struct MergedIndex {
  Ints order;         // of x's dimensions, with the indexed ones side by side
  int64_t first = 0;  // where they begin in that order
  Shape sizes;        // theirs
  Value positions;
};

MergedIndex merge_indices(Value x, Values indices) {
  MergedIndex merged;
  Ints indexed;
  int64_t dim = 0;
  for (Value item : indices) {
    if (!item.defined()) {
      ++dim;
      continue;
    }
    const bool is_mask = item.dtype() <= DType::kUInt8;
    const int64_t end = dim + (is_mask ? item.rank() : 1);
    if (end > x.rank()) fail("there are too many indices for {}", x);
    const Shape sizes = x.shape().slice(dim, end);
    if (is_mask) require_same_shape(item.shape(), sizes);
    item = is_mask ? true_positions(item) : wrap_index(item, sizes[0]);
    merged.positions = merged.positions.defined() ? merged.positions * product(sizes) + item : item;
    merged.sizes.append(sizes);
    while (dim < end) indexed.push_back(dim++);
  }
  if (!merged.positions.defined()) fail("there is no index");
  // As in NumPy, the result's new dimensions go first, unless the indexed ones stood together.
  if (!indexed.empty() && indexed.back() - indexed[0] + 1 == indexed.size()) merged.first = indexed[0];
  merged.order = dims_outside(indexed, x.rank());
  for (int64_t at = 0; at < indexed.size(); ++at) merged.order.insert(merged.first + at, indexed[at]);
  return merged;
}

Value with_merged_dims(Value x, const MergedIndex& merged) {
  x = permute(x, merged.order);
  if (merged.sizes.empty()) return unsqueeze(x, merged.first);
  return flatten(x, merged.first, merged.first + merged.sizes.size() - 1);
}

// Whether this is x[mask] = number, which needs no size that depends on data.
bool is_masked_fill(Values indices, Value values) {
  return indices.size() == 1 && indices[0].defined() && indices[0].dtype() == DType::kBool &&
         known(values.numel() == 1);
}

}  // namespace

Value index(Value x, Values indices) {
  const MergedIndex merged = merge_indices(x, indices);
  return take(with_merged_dims(x, merged), merged.first, merged.positions);
}

Value index_put(Value x, Values indices, Value values, bool accumulate) {
  values = cast(values, x.dtype());
  if (is_masked_fill(indices, values) && indices[0].rank() <= x.rank()) {
    Value mask = indices[0];
    require_same_shape(mask.shape(), x.shape().slice(0, mask.rank()));
    while (mask.rank() < x.rank()) mask = unsqueeze(mask, -1);
    values = reshape(values, {});
    return where(mask, accumulate ? x + values : values, x);
  }
  const MergedIndex merged = merge_indices(x, indices);
  const Value target = with_merged_dims(x, merged);
  const Value selection = take(target, merged.first, merged.positions);
  while (values.rank() > selection.rank()) values = drop_dim(values, 0);
  values = reshape(broadcast_to(values, selection.shape()),
                   target.shape().with(merged.first, merged.positions.numel()));
  const Value written = scatter(target, merged.first, along(merged.positions, merged.first, target.rank()),
                                values, accumulate ? Maybe<Combine>(Combine::kSum) : std::nullopt);
  return permute(unflatten(written, merged.first, merged.sizes), inverse_order(merged.order));
}

extern constexpr Operator kAtenIndex =
    def<"aten::index.Tensor(Tensor self, Tensor?[] indices) -> Tensor", index>();
extern constexpr Operator kAtenIndexPut =
    def<"aten::index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor",
        index_put>();

}  // namespace taper
