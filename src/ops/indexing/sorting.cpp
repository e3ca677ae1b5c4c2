// Sorting and order statistics. The primitives give positions, and values are gathered from those.
#include "ops/indexing/sorting.h"

#include "graph/implement.h"
#include "graph/sharding.h"
#include "kernels/indexing/order.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/ops.h"
#include "ops/sizes.h"

namespace taper {

extern const Operator kOrder, kSelect;

namespace {

using kernels::Ordering;

TensorType order_type(Value x, SymInt count, bool /*descending*/, int64_t /*ordering*/) {
  require((count >= 0) & (count <= x.size(-1)), "cannot select {} of {} elements", count, x.size(-1));
  return {DType::kInt64, x.shape().with(x.rank() - 1, count)};
}

template <class T>
void order_kernel(Context& context, Dense x, int64_t /*count*/, bool descending, int64_t ordering,
                  Dense out) {
  kernels::order<T>(context, x, descending, static_cast<Ordering>(ordering), out);
}

Value order(Value rows, SymInt count, bool descending, Ordering how) {
  return call(kOrder, {rows, count, descending, static_cast<int>(how)});
}

TensorType select_type(Value x, Value places) {
  require_rank(x, 1, kMaxRank);
  if (places.dtype() != DType::kInt64) fail("places must be int64, not {}", places.dtype());
  require_same_shape(places.shape(), x.shape().with(x.rank() - 1, 1));
  return places.type();
}

template <class T>
Status select_kernel(Context& context, Dense x, Dense places, Dense out) {
  return kernels::select_by_place<T>(context, x, places, out);
}

// As gather(argsort(rows), -1, place).
Value position_at(Value rows, Value place) {
  return call(kSelect,
              {rows, broadcast_to(cast(place, DType::kInt64), rows.shape().with(rows.rank() - 1, 1))});
}

// `x` with `dim` last, and with one dimension at least.
Value lines_along(Value x, int64_t dim) {
  const Value moved = move_dim(x, dim, -1);
  return x.rank() == 0 ? flatten(x) : moved;
}

// The elements of `x` at positions in its lines, and those positions.
std::array<Value, 2> picked(Value x, int64_t dim, Value positions, bool keepdim = true) {
  if (x.rank() == 0) return {x, scalar(0, DType::kInt64)};
  positions = move_dim(positions, -1, dim);
  const Value values = gather(x, dim, positions);
  if (keepdim) return {values, positions};
  return {drop_dim(values, dim), drop_dim(positions, dim)};
}

std::array<Value, 2> sort_stable(Value x, Maybe<bool> stable, int64_t dim, bool descending) {
  const Value rows = lines_along(x, dim);
  // PyTorch sorts a long vector of integers by radix, which keeps ties in order.
  const bool keeps_ties = stable.value_or(false) || (x.rank() == 1 && is_integer(x.dtype()) && !descending &&
                                                     x.numel().estimate() >= 32768);
  return picked(x, dim,
                order(rows, rows.size(-1), descending, keeps_ties ? Ordering::kStable : Ordering::kUnstable));
}

std::array<Value, 2> sort(Value x, int64_t dim, bool descending) {
  return sort_stable(x, false, dim, descending);
}
Value argsort_stable(Value x, bool stable, int64_t dim, bool descending) {
  return sort_stable(x, stable, dim, descending)[1];
}
Value argsort_along(Value x, int64_t dim, bool descending) { return sort(x, dim, descending)[1]; }
Value msort(Value x) { return sort(x, 0, false)[0]; }

std::array<Value, 2> topk(Value x, SymInt k, int64_t dim, bool largest, bool in_order) {
  return picked(x, dim,
                order(lines_along(x, dim), k, largest, in_order ? Ordering::kTop : Ordering::kTopUnsorted));
}

std::array<Value, 2> kthvalue(Value x, SymInt k, int64_t dim, bool keepdim) {
  const Value rows = lines_along(x, dim);
  require((k >= 1) & (k <= rows.size(-1)), "k must be between 1 and {}, not {}", rows.size(-1), k);
  return picked(x, dim, position_at(rows, k - 1), keepdim);
}

Value numbers_in_rows(Value rows) {
  require(rows.size(-1) > 0, "an empty dimension has no median or quantile");
  if (!is_float(rows.dtype()))
    return full(rows.shape().with(rows.rank() - 1, 1), rows.size(-1), DType::kInt64);
  return sum(cast(!isnan(rows), DType::kInt64), {-1}, true);
}

// The lower of two middle elements. Unless NaNs are skipped, the first of them is the median.
template <bool kSkipNan>
std::array<Value, 2> median_along(Value x, int64_t dim, bool keepdim) {
  const Value rows = lines_along(x, dim);
  const Value numbers = numbers_in_rows(rows);
  const Value middle = trunc_div(numbers - 1, 2);
  const Value place = kSkipNan ? middle : where(numbers < rows.size(-1), numbers, middle);
  return picked(x, dim, position_at(rows, place), keepdim);
}

template <bool kSkipNan>
Value median_of_all(Value x) {
  // The median of nothing is NaN.
  const Value filler =
      broadcast_to(cast(scalar(NAN, DType::kFloat32), x.dtype()), {(x.numel() == 0).as_int()});
  return median_along<kSkipNan>(concat({flatten(x), filler}, 0), 0, false)[0];
}

// The smallest of the most frequent elements, at the end of its run.
std::array<Value, 2> mode(Value x, int64_t dim, bool keepdim) {
  const Value rows = lines_along(x, dim);
  const SymInt width = rows.size(-1);
  const Value positions = order(rows, width, false, Ordering::kUnstable);
  const Value ascending = gather(rows, -1, positions);
  const Value without_nan = is_float(x.dtype()) ? where(isnan(ascending), INFINITY, ascending) : ascending;
  const Value equals_before =
      where(isnan(ascending), 0, iota(width) - search_sorted(without_nan, without_nan, false));
  const Value place =
      amin(where(equals_before == amax(equals_before, {-1}, true), iota(width), width), {-1}, true);
  return picked(x, dim, gather(positions, -1, place), keepdim);
}

Value interpolated(Value ascending, Value ranks, std::string_view method) {
  const auto at = [&](Value whole) { return gather(ascending, -1, cast(whole, DType::kInt64)); };
  if (method == "lower") return at(floor(ranks));
  if (method == "higher") return at(ceil(ranks));
  if (method == "nearest") return at(round(ranks));
  if (method != "linear" && method != "midpoint") fail("'{}' is not an interpolation", method);
  return lerp(at(floor(ranks)), at(ceil(ranks)), method == "linear" ? ranks - floor(ranks) : Value(0.5));
}

template <bool kSkipNan>
Value quantile(Value x, Value q, Maybe<int64_t> dim, bool keepdim, std::string_view method) {
  require_float(x);
  require_rank(q, 0, 1);
  q = cast(q, x.dtype());
  q = checked(q, (q >= 0) & (q <= 1), "quantiles must be between 0 and 1");
  const Value rows = dim ? lines_along(x, *dim) : flatten(x);
  const Value numbers = numbers_in_rows(rows);
  Value ranks = flatten(q) * maximum(numbers - 1, 0);
  if (!kSkipNan) ranks = where(numbers < rows.size(-1), rows.size(-1) - 1, ranks);
  Shape shape = rows.shape().slice(0, rows.rank() - 1);
  if (keepdim)
    shape = dim && x.rank() > 0 ? x.shape().with(wrap_dim(*dim, x.rank()), 1) : Shape::filled(x.rank(), 1);
  if (q.rank() == 1) shape.insert(0, q.size(0));
  return reshape(move_dim(interpolated(sorted(rows), ranks, method), -1, 0), shape);
}

}  // namespace

extern constexpr Operator kOrder =
    def<"taper::order(Tensor x, SymInt count, bool descending, int ordering) -> Tensor", order_type>();
extern constexpr Kernel kOrderFloat32 = with_scratch(impl<kOrder, order_kernel<float>>(DType::kFloat32));
extern constexpr Kernel kOrderFloat64 = with_scratch(impl<kOrder, order_kernel<double>>(DType::kFloat64));
extern constexpr Kernel kOrderInt64 = with_scratch(impl<kOrder, order_kernel<int64_t>>(DType::kInt64));
extern constexpr Kernel kOrderUInt8 = with_scratch(impl<kOrder, order_kernel<uint8_t>>(DType::kUInt8));
extern constexpr ShardingRule kOrderSharding = sharding(kOrder, shard::by_batch<1>);

extern constexpr Operator kSelect =
    def<"taper::select_by_place(Tensor x, Tensor places) -> Tensor", select_type>();
extern constexpr Kernel kSelectFloat32 = impl<kSelect, select_kernel<float>>(DType::kFloat32);
extern constexpr Kernel kSelectFloat64 = impl<kSelect, select_kernel<double>>(DType::kFloat64);
extern constexpr Kernel kSelectInt64 = impl<kSelect, select_kernel<int64_t>>(DType::kInt64);
extern constexpr Kernel kSelectUInt8 = impl<kSelect, select_kernel<uint8_t>>(DType::kUInt8);
extern constexpr ShardingRule kSelectSharding = sharding(kSelect, shard::by_batch<1>);

Value argsort(Value x) { return order(x, x.size(-1), false, Ordering::kStable); }
Value first_extreme(Value x, bool largest) {
  // A NaN is the extreme in both directions, but sorts as the largest.
  const bool negates = !largest && is_float(x.dtype());
  return order(negates ? -x : x, 1, largest || negates, Ordering::kFirstBest);
}

Value sorted(Value x) { return gather(x, -1, argsort(x)); }

extern constexpr Operator kAtenSort =
    def<"aten::sort(Tensor self, int dim=-1, bool descending=False) -> (Tensor values, Tensor indices)",
        sort>();
extern constexpr Operator kAtenSortStable =
    def<"aten::sort.stable(Tensor self, *, bool? stable, int dim=-1, bool descending=False) -> (Tensor "
        "values, Tensor indices)",
        sort_stable>();
extern constexpr Operator kAtenArgsort =
    def<"aten::argsort(Tensor self, int dim=-1, bool descending=False) -> Tensor", argsort_along>();
extern constexpr Operator kAtenArgsortStable =
    def<"aten::argsort.stable(Tensor self, *, bool stable, int dim=-1, bool descending=False) -> Tensor",
        argsort_stable>();
extern constexpr Operator kAtenMsort = def<"aten::msort(Tensor self) -> Tensor", msort>();
extern constexpr Operator kAtenTopk =
    def<"aten::topk(Tensor self, SymInt k, int dim=-1, bool largest=True, bool sorted=True) -> (Tensor "
        "values, Tensor indices)",
        topk>();
extern constexpr Operator kAtenKthvalue =
    def<"aten::kthvalue(Tensor self, SymInt k, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor "
        "indices)",
        kthvalue>();
extern constexpr Operator kAtenMedian = def<"aten::median(Tensor self) -> Tensor", median_of_all<false>>();
extern constexpr Operator kAtenMedianDim =
    def<"aten::median.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)",
        median_along<false>>();
extern constexpr Operator kAtenNanmedian =
    def<"aten::nanmedian(Tensor self) -> Tensor", median_of_all<true>>();
extern constexpr Operator kAtenNanmedianDim =
    def<"aten::nanmedian.dim(Tensor self, int dim, bool keepdim=False) -> (Tensor values, Tensor indices)",
        median_along<true>>();
extern constexpr Operator kAtenMode =
    def<"aten::mode(Tensor self, int dim=-1, bool keepdim=False) -> (Tensor values, Tensor indices)", mode>();
extern constexpr Operator kAtenQuantile =
    def<"aten::quantile(Tensor self, Tensor q, int? dim=None, bool keepdim=False, *, str "
        "interpolation='linear') -> Tensor",
        quantile<false>>();
extern constexpr Operator kAtenQuantileScalar =
    def<"aten::quantile.scalar(Tensor self, float q, int? dim=None, bool keepdim=False, *, str "
        "interpolation='linear') -> Tensor",
        quantile<false>>();
extern constexpr Operator kAtenNanquantile =
    def<"aten::nanquantile(Tensor self, Tensor q, int? dim=None, bool keepdim=False, *, str "
        "interpolation='linear') -> Tensor",
        quantile<true>>();
extern constexpr Operator kAtenNanquantileScalar =
    def<"aten::nanquantile.scalar(Tensor self, float q, int? dim=None, bool keepdim=False, *, str "
        "interpolation='linear') -> Tensor",
        quantile<true>>();

}  // namespace taper
