// Histograms, counts and reductions over segments.
#include <vector>

#include "ops/elementwise/logic.h"
#include "ops/indexing/sorting.h"
#include "ops/ops.h"
#include "ops/sizes.h"

namespace taper {
namespace {

// The sum of `weights` in each of `count` bins. Bin number `count` takes what is to be left out.
Value bin_totals(Value bins, Value weights, SymInt count) {
  return slice(scatter(full({count + 1}, 0, weights.dtype()), 0, bins, weights, Combine::kSum), 0, 0, count);
}

Value bincount(Value x, Maybe<Value> weights, SymInt at_least) {
  constexpr int64_t kMaxBins = int64_t{1} << 40;
  require_rank(x, 1, 1);
  if (!is_integer(x.dtype())) fail("only integers can be counted, not {}", x.dtype());
  require(at_least >= 0, "minlength must not be negative");
  x = cast(x, DType::kInt64);
  const Value highest = peak(x, {});
  const Value fits = all(x >= 0, {}) & (highest < kMaxBins);
  const Value bins =
      maximum(checked(highest, fits, "bincount takes only numbers from 0 to 2^40") + 1, at_least);
  const SymInt count = data_dependent_size(bins, kMaxBins);
  if (!weights) return bin_totals(x, scalar(1, DType::kInt64), count);
  require_same_shape(x.shape(), weights->shape());
  return bin_totals(
      x, cast(*weights, weights->dtype() == DType::kFloat32 ? DType::kFloat32 : DType::kFloat64), count);
}

// The given limits, or else those of `x`. Where they meet, each is moved out by `margin`.
std::array<Value, 2> outer_edges(Value x, std::span<const double> limits, double margin) {
  require_float(x);
  const bool from_data = limits.empty() && !decided_true(x.numel() == 0);
  Value low = from_data ? amin(x, {}) : scalar(limits.empty() ? 0 : limits[0], x.dtype());
  const Value high = from_data ? amax(x, {}) : scalar(limits.empty() ? 1 : limits[1], x.dtype());
  low = checked(low, isfinite(low) & isfinite(high) & (low <= high),
                "a histogram's range must be finite and in order");
  return {rounded(where(low == high, low - margin, low)), rounded(where(low == high, high + margin, high))};
}

Value histc(Value x, int64_t count, double min, double max) {
  if (count < 1) fail("there must be at least one bin");
  x = flatten(x);
  const std::array limits = {min, max};
  const auto [low, high] =
      outer_edges(x, std::span(limits).first(min == max && !known(x.numel() == 0) ? 0 : 2), 1);
  const Value place = rounded(rounded(rounded(x - low) * count) / rounded(high - low));
  const Value bins = where((x >= low) & (x <= high), minimum(cast(place, DType::kInt64), count - 1), count);
  return cast(bin_totals(bins, scalar(1, DType::kInt64), count), x.dtype());
}

// As linspace, each half counts from its own end.
Value even_edges(Value x, int64_t count, std::span<const double> limits) {
  if (count < 1) fail("there must be at least one bin");
  const auto [low, high] = outer_edges(x, limits, 0.5);
  const Value step = cast((high - low) / count, DType::kFloat64);
  const Value index = iota(SymInt(count) + 1);
  const Value from_low = cast(low, DType::kFloat64) + step * cast(index, DType::kFloat64);
  const Value from_high = cast(high, DType::kFloat64) - step * cast(count - index, DType::kFloat64);
  return cast(where(index < (SymInt(count) + 1) / 2, from_low, from_high), x.dtype());
}

// The last dimension of `points` holds their coordinates.
Value histogram_by_edges(Value points, Values edges, Maybe<Value> weights, bool density) {
  require_rank(points, 2, kMaxRank);
  require(points.size(-1) == edges.size(), "{} needs bins for each of its coordinates", points);
  points = as_matrix(points);
  Shape shape;
  Value bins = full({points.size(0)}, 0, DType::kInt64);
  Value inside = scalar(true, DType::kBool);
  Value volumes = scalar(1, points.dtype());
  for (const Value edge : edges) {
    require_rank(edge, 1, 1);
    const SymInt count = edge.size(0) - 1;
    require(count > 0, "there must be at least one bin");
    const Value x = select(points, 1, shape.size());
    inside = inside & (x >= select(edge, 0, 0)) & (x <= select(edge, 0, -1));
    bins = bins * count + clamp(search_sorted(edge, x, true), 1, count) - 1;
    volumes = unsqueeze(volumes, -1) * (slice(edge, 0, 1, count) - slice(edge, 0, 0, count));
    shape.push_back(count);
  }
  const Value amounts = weights ? reshape(*weights, bins.shape()) : scalar(1, points.dtype());
  const Value totals =
      reshape(bin_totals(where(inside, bins, product(shape)), amounts, product(shape)), shape);
  return density ? totals / sum(totals, {}) / volumes : totals;
}

std::vector<Value> even_grid(Value points, const Ints& counts, const Maybe<Dims<double>>& range) {
  if (range && range->size() != 2 * counts.size()) fail("the range needs two limits for each coordinate");
  std::vector<Value> edges;
  for (int64_t at = 0; at < counts.size(); ++at) {
    edges.push_back(even_edges(select(points, -1, at), counts[at],
                               range ? range->slice(2 * at, 2 * at + 2) : std::span<const double>()));
  }
  return edges;
}

std::array<Value, 2> histogram(Value x, Value edges, Maybe<Value> weights, bool density) {
  return {histogram_by_edges(unsqueeze(flatten(x), 1), Values(&edges, 1), weights, density), edges};
}

std::array<Value, 2> even_histogram(Value x, int64_t count, const Maybe<Dims<double>>& range,
                                    Maybe<Value> weights, bool density) {
  return histogram(x, even_grid(unsqueeze(x, -1), {count}, range)[0], weights, density);
}

std::array<Arg, 2> histogramdd(Value points, Values edges, const Maybe<Dims<double>>& /*range*/,
                               Maybe<Value> weights, bool density) {
  return {histogram_by_edges(points, edges, weights, density), edges};
}

std::array<Arg, 2> even_histogramdd(Value points, const Ints& counts, const Maybe<Dims<double>>& range,
                                    Maybe<Value> weights, bool density) {
  return histogramdd(points, even_grid(points, counts, range), range, weights, density);
}

std::array<Arg, 2> square_histogramdd(Value points, int64_t count, const Maybe<Dims<double>>& range,
                                      Maybe<Value> weights, bool density) {
  return even_histogramdd(points, Ints::filled(points.size(-1).fixed(), count), range, weights, density);
}

std::vector<Value> histogramdd_edges(Value points, const Ints& counts, const Maybe<Dims<double>>& range,
                                     Maybe<Value> /*weights*/, bool /*density*/) {
  return even_grid(points, counts, range);
}

Value histogram_by_counts(Value points, const Ints& counts, const Maybe<Dims<double>>& range,
                          Maybe<Value> weights, bool density) {
  return histogram_by_edges(points, even_grid(points, counts, range), weights, density);
}

std::pair<Combine, Scalar> segment_combination(std::string_view name) {
  if (name == "sum" || name == "mean") return {Combine::kSum, 0};
  if (name == "prod") return {Combine::kProduct, 1};
  if (name == "max" || name == "amax") return {Combine::kMax, -INFINITY};
  if (name != "min" && name != "amin") fail("'{}' is not a reduction", name);
  return {Combine::kMin, INFINITY};
}

// The lengths or offsets have the data's dimensions up to `axis`.
Value segment_reduce(Value data, std::string_view reduction, Maybe<Value> lengths, Maybe<Value> indices,
                     Maybe<Value> given_offsets, int64_t axis, bool /*unsafe*/, Maybe<Scalar> initial) {
  if (indices || (!lengths && !given_offsets)) fail("segment_reduce takes lengths or offsets");
  require_float(data);
  const SymInt total = data.size(axis);
  axis = wrap_dim(axis, data.rank());
  Value offsets = cast(given_offsets ? *given_offsets : *lengths, DType::kInt64);
  require_rank(offsets, axis + 1, axis + 1);
  if (!given_offsets) offsets = pad(cumsum(offsets, axis), axis, 1, 0, 0);
  offsets = checked(offsets, (pad(offsets, axis, 1, -1, 0) <= offsets) & (offsets <= total),
                    "a segment has a negative length, or runs past the data");
  const SymInt segments = offsets.size(axis) - 1;
  const auto over_data = [&](Value x) {
    while (x.rank() < data.rank()) x = unsqueeze(x, -1);
    return x;
  };
  // A spare segment at each end takes the rows that belong to none.
  const Value slots =
      search_sorted(offsets, broadcast_to(iota(total), offsets.shape().with(axis, total)), true);
  const auto [combine, identity] = segment_combination(reduction);
  const Value start = full(data.shape().with(axis, segments + 2), initial.value_or(identity), data.dtype());
  const Value reduced = slice(scatter(start, axis, over_data(slots), data, combine), axis, 1, segments);
  if (reduction != "mean") return reduced;
  const Value counts = over_data(slice(offsets, axis, 1, segments) - slice(offsets, axis, 0, segments));
  return reduced / (initial ? maximum(counts, 1) : counts);
}

}  // namespace

extern constexpr Operator kAtenBincount =
    def<"aten::bincount(Tensor self, Tensor? weights=None, SymInt minlength=0) -> Tensor", bincount>();
extern constexpr Operator kAtenHistc =
    def<"aten::histc(Tensor self, int bins=100, Scalar min=0, Scalar max=0) -> Tensor", histc>();
extern constexpr Operator kAtenHistogram =
    def<"aten::histogram.bins_tensor(Tensor self, Tensor bins, *, Tensor? weight=None, bool density=False) "
        "-> (Tensor hist, Tensor bin_edges)",
        histogram>();
extern constexpr Operator kAtenHistogramBinCount =
    def<"aten::histogram.bin_ct(Tensor self, int bins=100, *, float[]? range=None, Tensor? weight=None, bool "
        "density=False) -> (Tensor hist, Tensor bin_edges)",
        even_histogram>();
extern constexpr Operator kAtenHistogramdd =
    def<"aten::histogramdd(Tensor self, int[] bins, float[]? range=None, Tensor? weight=None, bool "
        "density=False) -> (Tensor hist, Tensor[] bin_edges)",
        even_histogramdd>();
extern constexpr Operator kAtenHistogramddBinCount =
    def<"aten::histogramdd.int_bins(Tensor self, int bins, float[]? range=None, Tensor? weight=None, bool "
        "density=False) -> (Tensor hist, Tensor[] bin_edges)",
        square_histogramdd>();
extern constexpr Operator kAtenHistogramddEdges =
    def<"aten::histogramdd.TensorList_bins(Tensor self, Tensor[] bins, float[]? range=None, Tensor? "
        "weight=None, bool density=False) -> (Tensor hist, Tensor[] bin_edges)",
        histogramdd>();
extern constexpr Operator kAtenHistogramddBinEdges =
    def<"aten::_histogramdd_bin_edges(Tensor self, int[] bins, *, float[]? range=None, Tensor? weight=None, "
        "bool density=False) -> Tensor[]",
        histogramdd_edges>();
extern constexpr Operator kAtenHistogramddFromBinCts =
    def<"aten::_histogramdd_from_bin_cts(Tensor self, int[] bins, *, float[]? range=None, Tensor? "
        "weight=None, bool density=False) -> Tensor",
        histogram_by_counts>();
extern constexpr Operator kAtenHistogramddFromBinTensors =
    def<"aten::_histogramdd_from_bin_tensors(Tensor self, Tensor[] bins, *, Tensor? weight=None, bool "
        "density=False) -> Tensor",
        histogram_by_edges>();
extern constexpr Operator kAtenSegmentReduce =
    def<"aten::segment_reduce(Tensor data, str reduce, *, Tensor? lengths=None, Tensor? indices=None, "
        "Tensor? offsets=None, int axis=0, bool unsafe=False, Scalar? initial=None) -> Tensor",
        segment_reduce>();

}  // namespace taper
