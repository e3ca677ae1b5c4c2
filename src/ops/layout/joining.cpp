#include "ops/layout/joining.h"

#include "graph/rules.h"
#include "graph/sharding.h"
#include "ops/ops.h"

namespace taper {
namespace {

TensorType concat_type(Values parts, int64_t dim) {
  SymInt total = 0;
  for (const Value part : parts) {
    require_same_dtype(parts[0], part);
    require_rank(part, parts[0].rank(), parts[0].rank());
    require_same_shape(parts[0].shape().with(dim, part.size(dim)), part.shape());
    total = total + part.size(dim);
  }
  return {parts[0].dtype(), parts[0].shape().with(dim, total)};
}

TensorType insert_type(Value x, Value content, int64_t dim, SymInt start, SymInt step) {
  binary_type(slice(x, dim, start, content.size(dim), step), content);
  return x.type();
}

Value slice_scatter(Value x, Value content, int64_t dim, Maybe<SymInt> start, Maybe<SymInt> end,
                    SymInt step) {
  const SliceBounds bounds = slice_bounds(x.size(dim), start, end, step);
  require(content.size(dim) == bounds.length, "{} does not fill a slice of {} items", content, bounds.length);
  return insert_slice(x, cast(content, x.dtype()), dim, bounds.start, step);
}

Value select_scatter(Value x, Value content, int64_t dim, SymInt index) {
  return insert_slice(x, unsqueeze(cast(content, x.dtype()), dim), dim, wrap_position(index, x.size(dim)));
}

}  // namespace

extern constexpr Operator kConcat =
    def<"taper::concat(Tensor[] parts, int dim) -> Tensor", concat_type>(Role::kConcat);
extern constexpr ShardingRule kConcatSharding = sharding(kConcat, shard::all_alike);
extern constexpr Linearity kConcatLinearity = linear_in(kConcat, {0});
extern constexpr Operator kInsert =
    def<"taper::insert(Tensor x, Tensor content, int dim, SymInt start, SymInt step) -> Tensor", insert_type>(
        Role::kInsert);
extern constexpr ShardingRule kInsertSharding = sharding(kInsert, shard::across<2>);
extern constexpr Linearity kInsertLinearity = linear_in(kInsert, {0, 1});

Value concat(Values parts, int64_t dim) {
  if (parts.empty()) fail("there are no tensors to join");
  require_rank(parts[0], 1, kMaxRank);
  dim = wrap_dim(dim, parts[0].rank());
  return parts.size() == 1 ? parts[0] : call(kConcat, {parts, dim});
}

Value cat(Values tensors, int64_t dim) {
  const DType dtype = result_type(tensors);
  std::vector<Value> parts;
  for (const Value x : tensors) {
    if (x.rank() != 1 || !x.size(0).is(0)) parts.push_back(cast(x, dtype));
  }
  return parts.empty() && !tensors.empty() ? cast(tensors[0], dtype) : concat(parts, dim);
}

Value stack(Values parts, int64_t dim) {
  const DType dtype = result_type(parts);
  std::vector<Value> slices;
  for (const Value part : parts) {
    require_same_shape(parts[0].shape(), part.shape());
    slices.push_back(unsqueeze(cast(part, dtype), dim));
  }
  return concat(slices, dim);
}

Value insert_slice(Value x, Value content, int64_t dim, SymInt start, SymInt step) {
  return call(kInsert, {x, content, wrap_dim(dim, x.rank()), start, step});
}

Value pad(Value x, int64_t dim, SymInt before, SymInt after, Scalar fill) {
  const SymInt size = x.size(dim);
  dim = wrap_dim(dim, x.rank());
  const auto border = [&](SymInt amount) {
    return full(x.shape().with(dim, max(amount, 0)), fill, x.dtype());
  };
  const Value padded =
      known(before <= 0) && known(after <= 0) ? x : concat({border(before), x, border(after)}, dim);
  return slice(padded, dim, max(-before, 0), size + before + after);
}

extern constexpr Operator kAtenCat = def<"aten::cat(Tensor[] tensors, int dim=0) -> Tensor", cat>();
extern constexpr Operator kAtenConcat = def<"aten::concat(Tensor[] tensors, int dim=0) -> Tensor", cat>();
extern constexpr Operator kAtenConcatenate =
    def<"aten::concatenate(Tensor[] tensors, int dim=0) -> Tensor", cat>();
extern constexpr Operator kAtenStack = def<"aten::stack(Tensor[] tensors, int dim=0) -> Tensor", stack>();
extern constexpr Operator kAtenSliceScatter =
    def<"aten::slice_scatter(Tensor self, Tensor src, int dim=0, SymInt? start=None, SymInt? end=None, "
        "SymInt step=1) -> Tensor",
        slice_scatter>();
extern constexpr Operator kAtenSelectScatter =
    def<"aten::select_scatter(Tensor self, Tensor src, int dim, SymInt index) -> Tensor", select_scatter>();

}  // namespace taper
