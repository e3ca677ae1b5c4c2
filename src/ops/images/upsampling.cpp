// torch.nn.functional.interpolate: one dimension after another, from the last to the first.
#include <cmath>
#include <numbers>

#include "ops/images/resampling.h"
#include "ops/ops.h"

namespace taper {
namespace {

enum class Resize : uint8_t {
  kNearest,
  kNearestExact,
  kLinear,
  kCubic,
  kSmoothLinear,
  kSmoothCubic,
  kLanczos
};

// One dimension's change of size.
struct Stretch {
  SymInt from;
  SymInt to;
  double scale;  // as the caller gave it, or 0
  bool align_corners;

  // The distance in the input between two outputs, as a quotient.
  std::array<Scalar, 2> spacing_parts() const {
    if (align_corners) return {(from - 1) * (to > 1).as_int(), symbolic_max(to - 1, 1)};
    return scale > 0 ? std::array<Scalar, 2>{1 / scale, 1} : std::array<Scalar, 2>{from, to};
  }
  Value spacing(DType dtype) const {
    const auto [length, steps] = spacing_parts();
    return scalar(length, dtype) / scalar(steps, dtype);
  }
};

// Both are [outputs, taps].
struct Taps {
  Value positions;
  Value weights;
};

// The rounding of each product decides which pixel is taken, so these are PyTorch's dtypes.
Value nearest_positions(const Stretch& stretch, bool exact, DType dtype) {
  const Value source =
      exact ? (cast(iota(stretch.to), DType::kFloat64) + 0.5) * stretch.spacing(DType::kFloat32)
            : cast(iota(stretch.to), dtype) * stretch.spacing(dtype);
  return minimum(cast(cast(source, DType::kFloat32), DType::kInt64), stretch.from - 1);
}

// Past the edges, the last pixel is repeated.
Taps interpolating_taps(const Stretch& stretch, bool cubic, DType dtype) {
  const Value at = unsqueeze(cast(iota(stretch.to), dtype), 1);
  Value source =
      stretch.align_corners ? stretch.spacing(dtype) * at : stretch.spacing(dtype) * (at + 0.5) - 0.5;
  if (!cubic) source = maximum(source, 0);
  const Value base = minimum(floor(source), stretch.from - 1);
  const Value offsets = cubic ? iota(4) - 1 : iota(2);
  const Value distance = abs(clamp(source - base, 0, 1) - offsets);
  return {clamp(cast(base, DType::kInt64) + offsets, 0, stretch.from - 1),
          cubic ? cubic_weight(distance) : 1 - distance};
}

Value smoothing_weight(Resize mode, Value distance) {
  if (mode == Resize::kSmoothLinear) return maximum(1 - distance, 0);
  if (mode == Resize::kSmoothCubic) return cubic_weight(distance, -0.5);
  const Value angle = distance * std::numbers::pi;
  return where(distance == 0, 1, where(distance < 3, 3 * sin(angle) * sin(angle / 3) / (angle * angle), 0));
}

// With antialiasing, the filter widens as the image shrinks, and is cut off at the edges.
Taps smoothing_taps(const Stretch& stretch, Resize mode, DType dtype) {
  const int radius = 1 + static_cast<int>(mode) - static_cast<int>(Resize::kSmoothLinear);
  const auto [length, steps] = stretch.spacing_parts();
  const SymInt reach = calculate(ScalarOp::kCeil, length / steps * radius).as_int();
  const SymInt count = symbolic_min(symbolic_max(reach, radius) * 2 + 1, stretch.from);

  const Value widening = maximum(stretch.spacing(dtype), 1);
  const Value centre = stretch.spacing(dtype) * (unsqueeze(cast(iota(stretch.to), dtype), 1) + 0.5);
  const Value first = maximum(cast(centre - widening * radius + 0.5, DType::kInt64), 0);
  const Value end = minimum(cast(centre + widening * radius + 0.5, DType::kInt64), stretch.from);
  const Value positions = first + iota(count);
  const Value weights =
      where(positions < end, smoothing_weight(mode, abs((positions - centre + 0.5) * (1 / widening))), 0);
  const Value total = sum(weights, {1}, true);
  return {where(positions < end, positions, -1), weights / where(total == 0, 1, total)};
}

// Gives the first of the taps that an edge has moved onto one pixel the weight of them all.
Value merged_weights(const Taps& taps) {
  const Value same = unsqueeze(taps.positions, 2) == unsqueeze(taps.positions, 1);
  const Value repeated = taps.positions == pad(taps.positions, 1, 1, -1, -1);
  return where(repeated, 0, sum(where(same, unsqueeze(taps.weights, 1), 0), {2}));
}

// For uint8, PyTorch scales the weights by the largest power of two that keeps them in int16, and rounds them
// and then the result of each dimension.
Value resize_bytes(Value x, int64_t dim, const Taps& taps) {
  constexpr int kMostBits = 22;
  const Value powers = prod(where(unsqueeze(iota(kMostBits + 1), 1) > iota(kMostBits), 2, 1), {1});
  const Value unit = amax(where(amax(taps.weights, {}) * powers + 0.5 < 32768, powers, 1), {});
  const Value weights = trunc(taps.weights * unit + where(taps.weights < 0, -0.5, 0.5));
  return resample_bytes(x, dim, taps.positions, weights, unit);
}

Value resize_nearest(Value x, int64_t dim, const Stretch& stretch, bool exact, bool rounds_scale) {
  if (rounds_scale && !exact) {
    if (decided_true(stretch.to == stretch.from)) return x;
    if (decided_true(stretch.to == 2 * stretch.from)) return take(x, dim, trunc_div(iota(stretch.to), 2));
  }
  const DType dtype = x.dtype() == DType::kFloat64 && !rounds_scale ? DType::kFloat64 : DType::kFloat32;
  return take(x, dim, nearest_positions(stretch, exact, dtype));
}

Value resize(Value x, Resize mode, const Shape& sizes, bool align_corners, const Dims<double>& scales) {
  require_rank(x, sizes.size() + 2, sizes.size() + 2);
  const DType dtype = x.dtype();
  const bool bytes = dtype == DType::kUInt8;
  const bool picks = mode <= Resize::kNearestExact;
  if (!picks && !bytes) require_float(x);
  if (!picks && !bytes) x = cast(x, compute_type(dtype));
  const DType real = bytes ? DType::kFloat64 : x.dtype();
  // Picking is exact in any order, and costs most along a row: so it is done where there are fewer rows.
  const bool rows_first = picks && sizes[0].estimate() < x.size(2).estimate();
  for (int64_t at = 0; at < sizes.size(); ++at) {
    const int64_t dim = rows_first ? 2 + at : x.rank() - 1 - at;
    const Stretch stretch{x.size(dim), sizes[dim - 2], scales[dim - 2], align_corners};
    require((stretch.from > 0) & (stretch.to > 0), "{} cannot be resized to {}", x, sizes);
    if (picks) {
      // PyTorch's kernel for small images ignores a scale that leaves the size the same or doubles it.
      const bool small = sizes.size() == 2 &&
                         (stretch.scale != std::floor(stretch.scale) || dtype == DType::kFloat64) &&
                         decided_true(sizes[0] + sizes[1] <= 128);
      x = resize_nearest(x, dim, stretch, mode == Resize::kNearestExact, small);
    } else if ((mode == Resize::kCubic && !bytes) || !decided_true(stretch.from == stretch.to)) {
      const bool smooths = mode >= Resize::kSmoothLinear;
      Taps taps = smooths ? smoothing_taps(stretch, mode, real)
                          : interpolating_taps(stretch, mode == Resize::kCubic, real);
      if (bytes && !smooths) taps.weights = merged_weights(taps);
      x = bytes ? resize_bytes(x, dim, taps) : resample(x, dim, taps.positions, taps.weights);
    }
  }
  return cast(x, dtype);
}

template <Resize kMode>
Value interpolate_by(Value x, Maybe<Shape> sizes, bool align_corners, const Maybe<Dims<double>>& scales) {
  if (sizes.has_value() == scales.has_value()) fail("give either the output's sizes or the scale factors");
  if (sizes) return resize(x, kMode, *sizes, align_corners, Dims<double>::filled(sizes->size(), 0));
  Shape scaled;
  for (const double scale : *scales) {
    const SymInt size = x.size(2 + scaled.size());
    // A whole factor keeps a symbolic size simple.
    scaled.push_back(scale == std::floor(scale) ? size * calculate(ScalarOp::kTrunc, scale).as_int()
                                                : calculate(ScalarOp::kTrunc, Scalar(size) * scale).as_int());
  }
  return resize(x, kMode, scaled, align_corners, *scales);
}

template <Resize kMode>
Value pick_by(Value x, const Maybe<Shape>& sizes, const Maybe<Dims<double>>& scales) {
  return interpolate_by<kMode>(x, sizes, false, scales);
}

// These take one optional scale for each dimension.
template <Resize kMode, class... Scales>
Value interpolate_to(Value x, const Shape& sizes, bool align_corners, Maybe<Scales>... scales) {
  if (sizes.size() != sizeof...(scales)) fail("{} must be {} sizes", sizes, sizeof...(scales));
  return resize(x, kMode, sizes, align_corners, {scales.value_or(0)...});
}

template <Resize kMode, class... Scales>
Value pick_to(Value x, const Shape& sizes, Maybe<Scales>... scales) {
  return interpolate_to<kMode, Scales...>(x, sizes, false, scales...);
}

}  // namespace

extern constexpr Operator kAtenUpsampleNearest1d =
    def<"aten::upsample_nearest1d(Tensor self, SymInt[1] output_size, float? scales=None) -> Tensor",
        pick_to<Resize::kNearest, double>>();
extern constexpr Operator kAtenUpsampleNearest2d =
    def<"aten::upsample_nearest2d(Tensor self, SymInt[2] output_size, float? scales_h=None, float? "
        "scales_w=None) -> Tensor",
        pick_to<Resize::kNearest, double, double>>();
extern constexpr Operator kAtenUpsampleNearest3d =
    def<"aten::upsample_nearest3d(Tensor self, SymInt[3] output_size, float? scales_d=None, float? "
        "scales_h=None, float? scales_w=None) -> Tensor",
        pick_to<Resize::kNearest, double, double, double>>();
extern constexpr Operator kAtenUpsampleNearest1dVec =
    def<"aten::upsample_nearest1d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor",
        pick_by<Resize::kNearest>>();
extern constexpr Operator kAtenUpsampleNearest2dVec =
    def<"aten::upsample_nearest2d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor",
        pick_by<Resize::kNearest>>();
extern constexpr Operator kAtenUpsampleNearest3dVec =
    def<"aten::upsample_nearest3d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> Tensor",
        pick_by<Resize::kNearest>>();
extern constexpr Operator kAtenUpsampleNearestExact1d =
    def<"aten::_upsample_nearest_exact1d(Tensor self, SymInt[1] output_size, float? scales=None) -> Tensor",
        pick_to<Resize::kNearestExact, double>>();
extern constexpr Operator kAtenUpsampleNearestExact2d =
    def<"aten::_upsample_nearest_exact2d(Tensor self, SymInt[2] output_size, float? scales_h=None, float? "
        "scales_w=None) -> Tensor",
        pick_to<Resize::kNearestExact, double, double>>();
extern constexpr Operator kAtenUpsampleNearestExact3d =
    def<"aten::_upsample_nearest_exact3d(Tensor self, SymInt[3] output_size, float? scales_d=None, float? "
        "scales_h=None, float? scales_w=None) -> Tensor",
        pick_to<Resize::kNearestExact, double, double, double>>();
extern constexpr Operator kAtenUpsampleNearestExact1dVec =
    def<"aten::_upsample_nearest_exact1d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> "
        "Tensor",
        pick_by<Resize::kNearestExact>>();
extern constexpr Operator kAtenUpsampleNearestExact2dVec =
    def<"aten::_upsample_nearest_exact2d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> "
        "Tensor",
        pick_by<Resize::kNearestExact>>();
extern constexpr Operator kAtenUpsampleNearestExact3dVec =
    def<"aten::_upsample_nearest_exact3d.vec(Tensor input, SymInt[]? output_size, float[]? scale_factors) -> "
        "Tensor",
        pick_by<Resize::kNearestExact>>();
extern constexpr Operator kAtenUpsampleLinear1d =
    def<"aten::upsample_linear1d(Tensor self, SymInt[1] output_size, bool align_corners, float? scales=None) "
        "-> Tensor",
        interpolate_to<Resize::kLinear, double>>();
extern constexpr Operator kAtenUpsampleBilinear2d =
    def<"aten::upsample_bilinear2d(Tensor self, SymInt[2] output_size, bool align_corners, float? "
        "scales_h=None, float? scales_w=None) -> Tensor",
        interpolate_to<Resize::kLinear, double, double>>();
extern constexpr Operator kAtenUpsampleTrilinear3d =
    def<"aten::upsample_trilinear3d(Tensor self, SymInt[3] output_size, bool align_corners, float? "
        "scales_d=None, float? scales_h=None, float? scales_w=None) -> Tensor",
        interpolate_to<Resize::kLinear, double, double, double>>();
extern constexpr Operator kAtenUpsampleLinear1dVec =
    def<"aten::upsample_linear1d.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? "
        "scale_factors) -> Tensor",
        interpolate_by<Resize::kLinear>>();
extern constexpr Operator kAtenUpsampleBilinear2dVec =
    def<"aten::upsample_bilinear2d.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? "
        "scale_factors) -> Tensor",
        interpolate_by<Resize::kLinear>>();
extern constexpr Operator kAtenUpsampleTrilinear3dVec =
    def<"aten::upsample_trilinear3d.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? "
        "scale_factors) -> Tensor",
        interpolate_by<Resize::kLinear>>();
extern constexpr Operator kAtenUpsampleBicubic2d =
    def<"aten::upsample_bicubic2d(Tensor self, SymInt[2] output_size, bool align_corners, float? "
        "scales_h=None, float? scales_w=None) -> Tensor",
        interpolate_to<Resize::kCubic, double, double>>();
extern constexpr Operator kAtenUpsampleBicubic2dVec =
    def<"aten::upsample_bicubic2d.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? "
        "scale_factors) -> Tensor",
        interpolate_by<Resize::kCubic>>();
extern constexpr Operator kAtenUpsampleBilinear2dAa =
    def<"aten::_upsample_bilinear2d_aa(Tensor self, SymInt[2] output_size, bool align_corners, float? "
        "scales_h=None, float? scales_w=None) -> Tensor",
        interpolate_to<Resize::kSmoothLinear, double, double>>();
extern constexpr Operator kAtenUpsampleBilinear2dAaVec =
    def<"aten::_upsample_bilinear2d_aa.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? "
        "scale_factors) -> Tensor",
        interpolate_by<Resize::kSmoothLinear>>();
extern constexpr Operator kAtenUpsampleBicubic2dAa =
    def<"aten::_upsample_bicubic2d_aa(Tensor self, SymInt[2] output_size, bool align_corners, float? "
        "scales_h=None, float? scales_w=None) -> Tensor",
        interpolate_to<Resize::kSmoothCubic, double, double>>();
extern constexpr Operator kAtenUpsampleBicubic2dAaVec =
    def<"aten::_upsample_bicubic2d_aa.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? "
        "scale_factors) -> Tensor",
        interpolate_by<Resize::kSmoothCubic>>();
extern constexpr Operator kAtenUpsampleLanczos2dAa =
    def<"aten::_upsample_lanczos2d_aa(Tensor self, SymInt[2] output_size, bool align_corners, float? "
        "scales_h=None, float? scales_w=None) -> Tensor",
        interpolate_to<Resize::kLanczos, double, double>>();
extern constexpr Operator kAtenUpsampleLanczos2dAaVec =
    def<"aten::_upsample_lanczos2d_aa.vec(Tensor input, SymInt[]? output_size, bool align_corners, float[]? "
        "scale_factors) -> Tensor",
        interpolate_by<Resize::kLanczos>>();

}  // namespace taper
