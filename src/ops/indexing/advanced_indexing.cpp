// x[i, :, mask]: the dimensions from the first indexed one to the last are merged into one, and the indices
// into one position along it. So `x` is only reshaped, and a write to it can be done in place.
#include "ops/ops.h"

namespace taper {
namespace {

struct MergedIndex {
  int64_t first = 0;  // the merged dimensions of x begin here
  Value target;       // x with them merged
  Value positions;    // [the indices' broadcast shape..., the whole dimensions between them...]
  Ints order;         // of the selection's dimensions in the result
};

MergedIndex merge_indices(Value x, Values indices) {
  Value positions;
  Value between = scalar(0, DType::kInt64);  // what the whole dimensions add to a position
  int64_t first = 0;
  int64_t end = 0;
  int64_t dim = 0;
  for (Value item : indices) {
    if (!item.defined()) {
      ++dim;
      continue;
    }
    const bool is_mask = is_mask_type(item.dtype());
    const int64_t next = dim + (is_mask ? item.rank() : 1);
    if (next > x.rank()) fail("there are too many indices for {}", x);
    const Shape sizes = x.shape().slice(dim, next);
    if (is_mask) require_same_shape(item.shape(), sizes);
    // PyTorch checks an index where it reads an element.
    if (!is_mask && known((x.numel() == 0) & (sizes[0] > 0))) item = item * 0;
    item = is_mask ? true_positions(item) : wrap_index(item, sizes[0]);
    if (positions.defined()) {
      positions = positions * product(x.shape().slice(end, next)) + item;
      for (; end < dim; ++end) between = unsqueeze(between, -1) * x.size(end) + iota(x.size(end));
      between = between * product(sizes);
    } else {
      positions = item;
      first = dim;
    }
    end = dim = next;
  }
  if (!positions.defined()) fail("there is no index");

  Ints order = identity_order(x.rank() - (end - first) + positions.rank() + between.rank());
  if (between.rank() > 0) {
    // As in NumPy, the indices' dimensions go first unless the indices stood together.
    std::rotate(order.begin(), order.begin() + first, order.begin() + first + positions.rank());
    positions = with_trailing_dims(positions, positions.rank() + between.rank()) + between;
  }
  return {first, first == end ? unsqueeze(x, first) : flatten(x, first, end - 1), positions, order};
}

Value selection_of(const MergedIndex& merged) { return take(merged.target, merged.first, merged.positions); }

// Whether this is x[mask] = number, which needs no size that depends on data.
bool is_masked_fill(Values indices, Value values) {
  return indices.size() == 1 && indices[0].defined() && indices[0].dtype() == DType::kBool &&
         known(values.numel() == 1);
}

// Indices that the mask leaves out may lie anywhere.
std::vector<Value> clamped_indices(Value x, Values indices) {
  std::vector<Value> clamped(indices.begin(), indices.end());
  for (int64_t dim = 0; dim < std::ssize(clamped); ++dim) {
    if (clamped[dim].defined())
      clamped[dim] = clamp(cast(clamped[dim], DType::kInt64), -x.size(dim), x.size(dim) - 1);
  }
  return clamped;
}

Value masked_index(Value x, Value mask, Values indices, Scalar fill) {
  const Value selection = indices.empty() ? x : index(x, clamped_indices(x, indices));
  if (decided_true(x.numel() == 0)) return full_like(selection, fill);
  return where(mask, selection, scalar(fill, x.dtype()));
}

Value masked_index_add(Value x, Value mask, Values indices, Value values) {
  if (decided_true(x.numel() == 0)) return x;
  values = where(mask, values, scalar(0, values.dtype()));
  return indices.empty() ? x + values : index_put(x, clamped_indices(x, indices), values, true);
}

Value index_put_unchecked(Value x, Values indices, Value values, bool accumulate, bool /*unsafe*/) {
  return index_put(x, indices, values, accumulate);
}

}  // namespace

Value index(Value x, Values indices) {
  const MergedIndex merged = merge_indices(x, indices);
  return permute(selection_of(merged), merged.order);
}

Value index_put(Value x, Values indices, Value values, bool accumulate) {
  values = cast(values, x.dtype());
  if (is_masked_fill(indices, values) && indices[0].rank() <= x.rank()) {
    Value mask = indices[0];
    require_same_shape(mask.shape(), x.shape().slice(0, mask.rank()));
    values = reshape(values, {});
    return where(with_trailing_dims(mask, x.rank()), accumulate ? x + values : values, x);
  }
  const MergedIndex merged = merge_indices(x, indices);
  const Shape shape = permute(selection_of(merged), merged.order).shape();
  while (values.rank() > shape.size()) values = drop_dim(values, 0);
  values = reshape(permute(broadcast_to(values, shape), inverse_order(merged.order)),
                   merged.target.shape().with(merged.first, merged.positions.numel()));
  const Value positions = along(merged.positions, merged.first, merged.target.rank());
  const Maybe<Combine> combine = accumulate ? Maybe<Combine>(Combine::kSum) : std::nullopt;
  return reshape(scatter(merged.target, merged.first, positions, values, combine), x.shape());
}

extern constexpr Operator kAtenIndex =
    def<"aten::index.Tensor(Tensor self, Tensor?[] indices) -> Tensor", index>();
extern constexpr Operator kAtenIndexPut =
    def<"aten::index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor",
        index_put>();
extern constexpr Operator kAtenUnsafeIndexTensor =
    def<"aten::_unsafe_index.Tensor(Tensor self, Tensor?[] indices) -> Tensor", index>();
extern constexpr Operator kAtenUnsafeIndexPut = def<
    "aten::_unsafe_index_put(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False) -> Tensor",
    index_put>();
extern constexpr Operator kAtenIndexPutImpl =
    def<"aten::_index_put_impl(Tensor self, Tensor?[] indices, Tensor values, bool accumulate=False, bool "
        "unsafe=False) -> Tensor",
        index_put_unchecked>();
extern constexpr Operator kAtenUnsafeMaskedIndex =
    def<"aten::_unsafe_masked_index(Tensor self, Tensor mask, Tensor?[] indices, Scalar fill) -> Tensor",
        masked_index>();
extern constexpr Operator kAtenUnsafeMaskedIndexPutAccumulate =
    def<"aten::_unsafe_masked_index_put_accumulate(Tensor self, Tensor mask, Tensor?[] indices, Tensor "
        "values) -> Tensor",
        masked_index_add>();

}  // namespace taper
