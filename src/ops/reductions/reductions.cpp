#include "ops/reductions/reductions.h"

#include "graph/implement.h"
#include "graph/rules.h"
#include "graph/sharding.h"
#include "kernels/elementwise/elements.h"
#include "kernels/reductions/reduce.h"
#include "kernels/reductions/scan.h"
#include "ops/indexing/sorting.h"
#include "ops/ops.h"

namespace taper {

extern const Operator kWideSum;

namespace {

TensorType reduced_type(Value x, const Ints& dims) {
  TensorType type = x.type();
  for (const int64_t dim : dims) type.shape[dim] = 1;
  return type;
}

template <auto kReduce>
void reduce_kernel(Context& context, Strided x, Extents /*dims*/, Strided out) {
  kReduce(context, x, out);
}

template <class T>
void cumsum_kernel(Context& /*context*/, Dense x, Dense out) {
  kernels::scan_rows<T, kernels::element::add<kernels::Accumulator<T>>>(x, out);
}

Ints kept_dims(Value x, const Ints& dims) { return dims.empty() ? dims : dims_outside(dims, x.rank()); }

Value reduce(const Operator& op, Value x, const Ints& dims, bool keepdim) {
  const Ints kept = kept_dims(x, dims);
  if (x.rank() == 0) return x;
  const Value reduced = call(op, {x, dims_outside(kept, x.rank())});
  Shape shape;
  for (const int64_t dim : kept) shape.push_back(x.size(dim));
  return keepdim ? reduced : reshape(reduced, shape);
}

Value extreme(const Operator& op, Value x, const Ints& dims, bool keepdim) {
  for (const int64_t dim : dims_outside(kept_dims(x, dims), x.rank()))
    require(x.size(dim) > 0, "dimension {} of {} is empty, so it has no extreme", dim, x);
  return reduce(op, x, dims, keepdim);
}

Value sum_dims(Value x, const Maybe<Ints>& dims, bool keepdim, Maybe<DType> dtype) {
  return sum(accumulating(x, dtype), dims.value_or(Ints{}), keepdim);
}

Value mean_dims(Value x, const Maybe<Ints>& dims, bool keepdim, Maybe<DType> dtype) {
  return mean(cast(x, dtype.value_or(x.dtype())), dims.value_or(Ints{}), keepdim);
}

Value prod_dim(Value x, int64_t dim, bool keepdim, Maybe<DType> dtype) {
  return prod(accumulating(x, dtype), {dim}, keepdim);
}
Value sum_all(Value x, Maybe<DType> dtype) { return sum(accumulating(x, dtype), {}); }
Value prod_all(Value x, Maybe<DType> dtype) { return prod(accumulating(x, dtype), {}); }
Value mean_all(Value x, Maybe<DType> dtype) { return mean_dims(x, {}, false, dtype); }
Value max_all(Value x) { return amax(x, {}); }
Value min_all(Value x) { return amin(x, {}); }
Value cumsum_as(Value x, int64_t dim, Maybe<DType> dtype) { return cumsum(accumulating(x, dtype), dim); }

// Unlike the others, these reduce nothing when given an empty list. A uint8 tensor keeps its dtype.
template <auto kTest>
Value truth_dims(Value x, const Maybe<Ints>& dims, bool keepdim) {
  const Value truth =
      dims && dims->empty() ? cast(x, DType::kBool) : kTest(x, dims.value_or(Ints{}), keepdim);
  return x.dtype() == DType::kUInt8 ? cast(truth, x.dtype()) : truth;
}

template <auto kTest>
Value truth_dim(Value x, int64_t dim, bool keepdim) {
  return truth_dims<kTest>(x, Ints{dim}, keepdim);
}

template <auto kTest>
Value truth_all(Value x) {
  return truth_dims<kTest>(x, {}, false);
}

// The first extreme and its position. A NaN is the extreme in both directions.
template <bool kLargest>
std::array<Value, 2> extreme_with_index(Value x, int64_t dim, bool keepdim) {
  const Value best = (kLargest ? amax : amin)(x, {dim}, true);
  if (x.rank() == 0) return {best, scalar(0, DType::kInt64)};
  constexpr int64_t kLongRow = 512;  // from here on, one pass that skips whole blocks beats several full ones
  const bool long_rows = wrap_dim(dim, x.rank()) == x.rank() - 1 && x.size(dim).estimate() >= kLongRow;
  Value first;
  if (long_rows) {
    first = first_extreme(x, kLargest);
  } else {
    const Value positions = along(iota(x.size(dim)), dim, x.rank());
    first = amin(where((x == best) | isnan(x), positions, x.size(dim)), {dim}, true);
  }
  if (keepdim) return {best, first};
  return {drop_dim(best, dim), drop_dim(first, dim)};
}

template <bool kLargest>
Value index_of_extreme(Value x, Maybe<int64_t> dim, bool keepdim) {
  if (dim) return extreme_with_index<kLargest>(x, *dim, keepdim)[1];
  return reshape(extreme_with_index<kLargest>(flatten(x), 0, false)[1],
                 Shape::filled(keepdim ? x.rank() : 0, 1));
}

TensorType wide_sum_type(Value x, const Ints& dims) {
  if (!is_mask_type(x.dtype()) && x.dtype() != DType::kFloat32) fail("{} must be bool, uint8 or float32", x);
  return {is_float(x.dtype()) ? DType::kFloat64 : DType::kInt64, reduced_type(x, dims).shape};
}

// Counting, or summing floats in float64, needs no wider copy.
Arg sum_before_widening(const Node& node) {
  const Node& source = node.operand(0).node();
  if (source.op != &kCast) return {};
  const bool has_kernel =
      is_float(node.dtype()) ? source.dtype() == DType::kFloat32 : is_mask_type(source.dtype());
  return has_kernel ? Arg(call(kWideSum, {source.operand(0), node.args[1]})) : Arg();
}

template <shard::Reduction kReduction>
shard::Split reduction_split(const shard::Cut& cut) {
  const bool is_reduced = cut.size(1, cut.dim).is(1);
  return is_reduced ? shard::Split{cut.through(0, cut.dim), shard::Placement::partial(kReduction)}
                    : shard::all_alike(cut);
}

}  // namespace

extern constexpr Operator kSum = def<"taper::sum(Tensor x, int[] dims) -> Tensor", reduced_type>();
extern constexpr Kernel kSumFloat32 =
    with_scratch(impl<kSum, reduce_kernel<kernels::reduce_sum<float>>>(DType::kFloat32));
extern constexpr Kernel kSumFloat64 =
    with_scratch(impl<kSum, reduce_kernel<kernels::reduce_sum<double>>>(DType::kFloat64));
extern constexpr Kernel kSumInt64 =
    with_scratch(impl<kSum, reduce_kernel<kernels::reduce_sum<int64_t>>>(DType::kInt64));
extern constexpr ShardingRule kSumSharding = sharding(kSum, reduction_split<shard::Reduction::kSum>);
extern constexpr Linearity kSumLinearity = linear_in(kSum, {0});

extern constexpr Operator kWideSum = def<"taper::wide_sum(Tensor x, int[] dims) -> Tensor", wide_sum_type>();
extern constexpr Kernel kWideSumBool =
    with_scratch(impl<kWideSum, reduce_kernel<kernels::sum_widely<uint8_t, int64_t>>>(DType::kBool));
extern constexpr Kernel kWideSumUInt8 =
    with_scratch(impl<kWideSum, reduce_kernel<kernels::sum_widely<uint8_t, int64_t>>>(DType::kUInt8));
extern constexpr Kernel kWideSumFloat32 =
    with_scratch(impl<kWideSum, reduce_kernel<kernels::sum_widely<float, double>>>(DType::kFloat32));
extern constexpr Rewrite kFuseByteSum =
    for_dtype(DType::kInt64, rewrite(Entry::Kind::kFusion, kSum, sum_before_widening));
extern constexpr Rewrite kFuseFloatSum =
    for_dtype(DType::kFloat64, rewrite(Entry::Kind::kFusion, kSum, sum_before_widening));

extern constexpr Operator kProd = def<"taper::prod(Tensor x, int[] dims) -> Tensor", reduced_type>();
extern constexpr Kernel kProdFloat32 =
    with_scratch(impl<kProd, reduce_kernel<kernels::reduce_product<float>>>(DType::kFloat32));
extern constexpr Kernel kProdFloat64 =
    with_scratch(impl<kProd, reduce_kernel<kernels::reduce_product<double>>>(DType::kFloat64));
extern constexpr Kernel kProdInt64 =
    with_scratch(impl<kProd, reduce_kernel<kernels::reduce_product<int64_t>>>(DType::kInt64));
extern constexpr ShardingRule kProdSharding = sharding(kProd, reduction_split<shard::Reduction::kProd>);

extern constexpr Operator kAmax = def<"taper::amax(Tensor x, int[] dims) -> Tensor", reduced_type>();
extern constexpr Kernel kAmaxFloat32 =
    with_scratch(impl<kAmax, reduce_kernel<kernels::reduce_max<float>>>(DType::kFloat32));
extern constexpr Kernel kAmaxFloat64 =
    with_scratch(impl<kAmax, reduce_kernel<kernels::reduce_max<double>>>(DType::kFloat64));
extern constexpr Kernel kAmaxInt64 =
    with_scratch(impl<kAmax, reduce_kernel<kernels::reduce_max<int64_t>>>(DType::kInt64));
extern constexpr Kernel kAmaxUInt8 =
    with_scratch(impl<kAmax, reduce_kernel<kernels::reduce_max<uint8_t>>>(DType::kUInt8));
extern constexpr Kernel kAmaxBool =
    with_scratch(impl<kAmax, reduce_kernel<kernels::reduce_max<uint8_t>>>(DType::kBool));
extern constexpr ShardingRule kAmaxSharding = sharding(kAmax, reduction_split<shard::Reduction::kMax>);

extern constexpr Operator kAmin = def<"taper::amin(Tensor x, int[] dims) -> Tensor", reduced_type>();
extern constexpr Kernel kAminFloat32 =
    with_scratch(impl<kAmin, reduce_kernel<kernels::reduce_min<float>>>(DType::kFloat32));
extern constexpr Kernel kAminFloat64 =
    with_scratch(impl<kAmin, reduce_kernel<kernels::reduce_min<double>>>(DType::kFloat64));
extern constexpr Kernel kAminInt64 =
    with_scratch(impl<kAmin, reduce_kernel<kernels::reduce_min<int64_t>>>(DType::kInt64));
extern constexpr Kernel kAminUInt8 =
    with_scratch(impl<kAmin, reduce_kernel<kernels::reduce_min<uint8_t>>>(DType::kUInt8));
extern constexpr ShardingRule kAminSharding = sharding(kAmin, reduction_split<shard::Reduction::kMin>);

// Along the last dimension.
extern constexpr Operator kCumsum = def<"taper::cumsum(Tensor x) -> Tensor", unary_type>();
extern constexpr Kernel kCumsumFloat32 = impl<kCumsum, cumsum_kernel<float>>(DType::kFloat32);
extern constexpr Kernel kCumsumFloat64 = impl<kCumsum, cumsum_kernel<double>>(DType::kFloat64);
extern constexpr Kernel kCumsumInt64 = impl<kCumsum, cumsum_kernel<int64_t>>(DType::kInt64);
extern constexpr ShardingRule kCumsumSharding = sharding(kCumsum, shard::by_batch<1>);
extern constexpr Linearity kCumsumLinearity = linear_in(kCumsum, {0});

Value sum(Value x, const Ints& dims, bool keepdim) { return reduce(kSum, x, dims, keepdim); }
Value prod(Value x, const Ints& dims, bool keepdim) { return reduce(kProd, x, dims, keepdim); }
Value amax(Value x, const Ints& dims, bool keepdim) { return extreme(kAmax, x, dims, keepdim); }
Value amin(Value x, const Ints& dims, bool keepdim) { return extreme(kAmin, x, dims, keepdim); }
Value peak(Value x, const Ints& dims) { return reduce(kAmax, x, dims, true); }

Value mean(Value x, const Ints& dims, bool keepdim) {
  require_float(x);
  return sum(x, dims, keepdim) / reduced_count(x, dims);
}

Value variance(Value x, const Ints& dims, Scalar correction, bool keepdim) {
  Value deviation = x - mean(x, dims, true);
  if (is_complex(x.dtype())) deviation = abs(deviation);
  return sum(deviation * deviation, dims, keepdim) /
         calculate(ScalarOp::kMax, reduced_count(x, dims) - correction, 0);
}

// The maximum of no bools is false.
Value any(Value x, const Ints& dims, bool keepdim) {
  return reduce(kAmax, cast(x, DType::kBool), dims, keepdim);
}

Value all(Value x, const Ints& dims, bool keepdim) { return !any(!x, dims, keepdim); }

Value cumsum(Value x, int64_t dim) {
  const Value rows = move_dim(x, dim, -1);
  return x.rank() == 0 ? x : move_dim(call(kCumsum, {rows}), -1, dim);
}

SymInt reduced_count(Value x, const Ints& dims) {
  SymInt count = 1;
  for (const int64_t dim : dims_outside(kept_dims(x, dims), x.rank())) count = count * x.size(dim);
  return count;
}

Value accumulating(Value x, Maybe<DType> dtype) {
  return cast(x, dtype.value_or(is_float(x.dtype()) ? x.dtype() : DType::kInt64));
}

extern constexpr Operator kAtenSum =
    def<"aten::sum(Tensor self, *, ScalarType? dtype=None) -> Tensor", sum_all>();
extern constexpr Operator kAtenSumDims =
    def<"aten::sum.dim_IntList(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> "
        "Tensor",
        sum_dims>();
extern constexpr Operator kAtenMean =
    def<"aten::mean(Tensor self, *, ScalarType? dtype=None) -> Tensor", mean_all>();
extern constexpr Operator kAtenMeanDim =
    def<"aten::mean.dim(Tensor self, int[1]? dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor",
        mean_dims>();
extern constexpr Operator kAtenProd =
    def<"aten::prod(Tensor self, *, ScalarType? dtype=None) -> Tensor", prod_all>();
extern constexpr Operator kAtenProdDim =
    def<"aten::prod.dim_int(Tensor self, int dim, bool keepdim=False, *, ScalarType? dtype=None) -> Tensor",
        prod_dim>();
extern constexpr Operator kAtenCumsum =
    def<"aten::cumsum(Tensor self, int dim, *, ScalarType? dtype=None) -> Tensor", cumsum_as>();
extern constexpr Operator kAtenMax = def<"aten::max(Tensor self) -> Tensor", max_all>();
extern constexpr Operator kAtenMaxDim =
    def<"aten::max.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)",
        extreme_with_index<true>>();
extern constexpr Operator kAtenAmax =
    def<"aten::amax(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor", amax>();
extern constexpr Operator kAtenArgmax =
    def<"aten::argmax(Tensor self, int? dim=None, bool keepdim=False) -> Tensor", index_of_extreme<true>>();
extern constexpr Operator kAtenMin = def<"aten::min(Tensor self) -> Tensor", min_all>();
extern constexpr Operator kAtenMinDim =
    def<"aten::min.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)",
        extreme_with_index<false>>();
extern constexpr Operator kAtenAmin =
    def<"aten::amin(Tensor self, int[1] dim=[], bool keepdim=False) -> Tensor", amin>();
extern constexpr Operator kAtenArgmin =
    def<"aten::argmin(Tensor self, int? dim=None, bool keepdim=False) -> Tensor", index_of_extreme<false>>();
extern constexpr Operator kAtenAny = def<"aten::any(Tensor self) -> Tensor", truth_all<any>>();
extern constexpr Operator kAtenAnyDim =
    def<"aten::any.dim(Tensor self, int dim, bool keepdim=False) -> Tensor", truth_dim<any>>();
extern constexpr Operator kAtenAnyDims =
    def<"aten::any.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor", truth_dims<any>>();
extern constexpr Operator kAtenAll = def<"aten::all(Tensor self) -> Tensor", truth_all<all>>();
extern constexpr Operator kAtenAllDim =
    def<"aten::all.dim(Tensor self, int dim, bool keepdim=False) -> Tensor", truth_dim<all>>();
extern constexpr Operator kAtenAllDims =
    def<"aten::all.dims(Tensor self, int[]? dim=None, bool keepdim=False) -> Tensor", truth_dims<all>>();

}  // namespace taper
