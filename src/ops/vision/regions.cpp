// torchvision's pooling of regions of interest. The decompositions place the bins, in torchvision's order of
// operations, since a last bit decides whether a pixel or a sample belongs to one.
#include "ops/vision/regions.h"

#include "graph/implement.h"
#include "graph/sharding.h"
#include "kernels/vision/bins.h"
#include "ops/ops.h"
#include "ops/sizes.h"

namespace taper {
namespace {

constexpr int64_t kMaxBinSamples = 1 << 20;

TensorType bins_type(Value x, Value images, Value rows, Value columns) {
  return {x.dtype(), {images.size(0), x.size(1), rows.size(1), columns.size(1)}};
}

TensorType bin_means_type(Value x, Value images, Value rows, Value columns, bool by_position) {
  const TensorType type = bins_type(x, images, rows, columns);
  if (!by_position) return type;
  const SymInt bins = rows.size(1) * columns.size(1);
  require(x.size(1) % bins == 0, "the channels of {} must be a multiple of the {} bins", x, bins);
  return {type.dtype, type.shape.with(1, x.size(1) / bins)};
}

TensorType bin_argmax_type(Value x, Value images, Value rows, Value columns) {
  return {DType::kInt64, bins_type(x, images, rows, columns).shape};
}

template <class T>
void bin_means_kernel(Context& context, Strided x, Dense images, Dense rows, Dense columns, bool by_position,
                      Strided out) {
  kernels::bin_means<T>(context, x, {images, rows, columns}, by_position, out);
}

template <class T, class Result>
void bin_maxima_kernel(Context& context, Strided x, Dense images, Dense rows, Dense columns, Strided out) {
  kernels::bin_maxima<T, Result>(context, x, {images, rows, columns}, out);
}

// By boxes, or by channels unless each bin has its own.
shard::Split bins_split(const shard::Cut& cut) {
  constexpr int64_t kResult = 4;
  if (cut.dim == 0 && cut.port > 0)
    return {{}, cut.through(1, 0), cut.through(2, 0), cut.through(3, 0), cut.through(kResult, 0)};
  if (cut.dim != 1 || cut.port % kResult != 0 || !cut.size(0, 1).is(cut.size(kResult, 1))) return {};
  return {cut.through(0, 1), {}, {}, {}, cut.through(kResult, 1)};
}

Value widened(Value x) { return cast(x, compute_type(x.dtype())); }

// The boxes along one axis, in pixels of the image. Both ends are [boxes, 1].
struct BoxAxis {
  Value start;
  Value end;
  SymInt bins;
  SymInt pixels;
};

// A roi is (image, x1, y1, x2, y2). `place` makes the bins of each axis.
template <class Place>
BoxBins place_bins(Value x, Value rois, Scalar scale, SymInt height, SymInt width, const Place& place) {
  require_rank(x, 4, 4);
  require_rank(rois, 2, 2);
  require_float(x);
  require_same_dtype(x, rois);
  require(rois.size(1) == 5, "the rois {} must be [K, 5]", rois);
  require((height > 0) & (width > 0), "cannot pool to {} by {} bins", height, width);
  rois = widened(rois);
  const Value images = select(rois, 1, 0);
  const auto edge = [&](int64_t at) { return slice(rois, 1, at, 1) * scale; };
  return {
      cast(checked(images, (images > -1) & (images < x.size(0)), "a roi names an image that is not there"),
           DType::kInt64),
      place(BoxAxis{edge(2), edge(4), height, x.size(2)}),
      place(BoxAxis{edge(1), edge(3), width, x.size(3)})};
}

Value sampled_bins(Value starts, Value length, Value samples) {
  return stack(
      std::array{starts, broadcast_to(length, starts.shape()), broadcast_to(samples, starts.shape())}, 2);
}

BoxBins aligned_samples(Value x, Value rois, Scalar scale, SymInt height, SymInt width, int64_t ratio,
                        bool aligned) {
  return place_bins(x, rois, scale, height, width, [&](const BoxAxis& axis) {
    const Value start = aligned ? axis.start - 0.5 : axis.start;
    const Value length = (aligned ? (axis.end - 0.5) - start : maximum(axis.end - start, 1)) / axis.bins;
    Value samples = ratio > 0 ? full_like(length, ratio) : ceil(length);
    samples = checked(samples, !(samples > kMaxBinSamples),
                      "a bin has over 1048576 samples along an axis, which is the limit");
    return sampled_bins(start + iota(axis.bins) * length, length, samples);
  });
}

// The first pixel of each bin and the one after its last. `extra` is 1 where a box includes its end.
std::array<Value, 2> whole_pixels(const BoxAxis& axis, int64_t extra, SymInt limit) {
  const auto half_away_from_zero = [](Value at) { return trunc(at) + trunc((at - trunc(at)) * 2); };
  const Value start = half_away_from_zero(axis.start);
  const Value length = maximum(half_away_from_zero(axis.end) - start + extra, 1) / axis.bins;
  const auto inside = [&](Value at) { return where(at > 0, minimum(at, limit), 0); };  // a NaN goes to zero
  return {inside(floor(iota(axis.bins) * length) + start),
          inside(ceil((iota(axis.bins) + 1) * length) + start)};
}

Value bin_means(Value x, const BoxBins& bins, bool by_position) {
  return cast(call(kBinMeans, {widened(x), bins.images, bins.rows, bins.columns, by_position}), x.dtype());
}

// With the input channel that each element was read from.
std::array<Value, 2> with_channels(Value pooled) {
  const Shape one = pooled.shape().slice(1);
  return {pooled, broadcast_to(reshape(cast(iota(product(one)), DType::kInt32), one), pooled.shape())};
}

Value roi_align(Value x, Value rois, Scalar scale, SymInt height, SymInt width, int64_t ratio, bool aligned) {
  return bin_means(x, aligned_samples(x, rois, scale, height, width, ratio, aligned), false);
}

// Unlike roi_align, it divides by a count of zero.
std::array<Value, 2> ps_roi_align(Value x, Value rois, Scalar scale, SymInt height, SymInt width,
                                  int64_t ratio) {
  const BoxBins bins = aligned_samples(x, rois, scale, height, width, ratio, true);
  const Value pooled = bin_means(x, bins, true);
  if (ratio > 0) return with_channels(pooled);
  const auto samples = [](Value axis) { return with_trailing_dims(select(select(axis, 2, 2), 1, 0), 4); };
  return with_channels(where(samples(bins.rows) * samples(bins.columns) == 0, NAN, pooled));
}

std::array<Value, 2> roi_pool(Value x, Value rois, Scalar scale, SymInt height, SymInt width) {
  const auto [images, rows, columns] = place_bins(x, rois, scale, height, width, [](const BoxAxis& axis) {
    const auto [first, end] = whole_pixels(axis, 1, axis.pixels);
    return stack(std::array{cast(first, DType::kInt64), cast(end, DType::kInt64)}, 2);
  });
  require(x.size(2) * x.size(3) <= INT32_MAX, "the images {} have more pixels than int32 counts", x);
  return {cast(call(kBinMaxima, {widened(x), images, rows, columns}), x.dtype()),
          cast(call(kBinArgmax, {widened(x), images, rows, columns}), DType::kInt32)};
}

std::array<Value, 2> ps_roi_pool(Value x, Value rois, Scalar scale, SymInt height, SymInt width) {
  return with_channels(bin_means(x, whole_pixel_samples(x, rois, scale, height, width, 1), true));
}

}  // namespace

BoxBins whole_pixel_samples(Value x, Value rois, Scalar scale, SymInt height, SymInt width, int64_t margin) {
  return place_bins(x, rois, scale, height, width, [&](const BoxAxis& axis) {
    const auto [first, end] = whole_pixels(axis, 0, axis.pixels - margin);
    return sampled_bins(first - 0.5, end - first, end - first);
  });
}

extern constexpr Operator kBinMeans =
    def<"taper::bin_means(Tensor x, Tensor images, Tensor rows, Tensor columns, bool by_position) -> Tensor",
        bin_means_type>();
extern constexpr Kernel kBinMeansFloat32 =
    with_scratch(impl<kBinMeans, bin_means_kernel<float>>(DType::kFloat32));
extern constexpr Kernel kBinMeansFloat64 =
    with_scratch(impl<kBinMeans, bin_means_kernel<double>>(DType::kFloat64));
extern constexpr ShardingRule kBinMeansSharding = sharding(kBinMeans, bins_split);

extern constexpr Operator kBinMaxima =
    def<"taper::bin_maxima(Tensor x, Tensor images, Tensor rows, Tensor columns) -> Tensor", bins_type>();
extern constexpr Kernel kBinMaximaFloat32 =
    impl<kBinMaxima, bin_maxima_kernel<float, float>>(DType::kFloat32);
extern constexpr Kernel kBinMaximaFloat64 =
    impl<kBinMaxima, bin_maxima_kernel<double, double>>(DType::kFloat64);
extern constexpr ShardingRule kBinMaximaSharding = sharding(kBinMaxima, bins_split);

extern constexpr Operator kBinArgmax =
    def<"taper::bin_argmax(Tensor x, Tensor images, Tensor rows, Tensor columns) -> Tensor",
        bin_argmax_type>();
extern constexpr Kernel kBinArgmaxFloat32 =
    impl<kBinArgmax, bin_maxima_kernel<float, int64_t>>(DType::kFloat32);
extern constexpr Kernel kBinArgmaxFloat64 =
    impl<kBinArgmax, bin_maxima_kernel<double, int64_t>>(DType::kFloat64);
extern constexpr ShardingRule kBinArgmaxSharding = sharding(kBinArgmax, bins_split);

extern constexpr Operator kTorchvisionRoiAlign =
    def<"torchvision::roi_align(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt "
        "pooled_width, int sampling_ratio, bool aligned) -> Tensor",
        roi_align>();
extern constexpr Operator kTorchvisionPsRoiAlign =
    def<"torchvision::ps_roi_align(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, "
        "SymInt pooled_width, int sampling_ratio) -> (Tensor, Tensor)",
        ps_roi_align>();
extern constexpr Operator kTorchvisionRoiPool =
    def<"torchvision::roi_pool(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, SymInt "
        "pooled_width) -> (Tensor, Tensor)",
        roi_pool>();
extern constexpr Operator kTorchvisionPsRoiPool =
    def<"torchvision::ps_roi_pool(Tensor input, Tensor rois, float spatial_scale, SymInt pooled_height, "
        "SymInt pooled_width) -> (Tensor, Tensor)",
        ps_roi_pool>();

}  // namespace taper
