// What quantisation-aware training leaves in a graph: values rounded to a grid but kept as floats, with
// gradients that pass straight through the rounding.
#include <cmath>

#include "ops/elementwise/logic.h"
#include "ops/ops.h"
#include "ops/quantized/straight_through.h"

namespace taper {
namespace {

// The values that survive. `scale` and `zero` broadcast over the tensor.
struct Grid {
  Value scale;
  Value zero;
  int64_t low;
  int64_t high;
};

// The result, and where no clamp acted.
using Masked = std::array<Value, 2>;

Value one_number(Value x) { return x->weak ? x : reshape(x, {}); }

Grid tensor_grid(Value scale, Value zero, int64_t low, int64_t high) {
  return {one_number(scale), cast(one_number(zero), DType::kInt64), low, high};
}

Grid channel_grid(Value x, Value scale, Value zero, int64_t dim, int64_t low, int64_t high) {
  require_same_shape(scale.shape(), {x.size(dim)});
  require_same_shape(zero.shape(), scale.shape());
  return {along(scale, dim, x.rank()), along(zero, dim, x.rank()), low, high};
}

// Where the range fits a byte, the codes take its dtype, so that lowering can multiply them as integers.
Value as_codes(Value steps, const Grid& grid) {
  const bool is_signed = grid.low < 0;
  if (grid.low < INT8_MIN || grid.high > (is_signed ? INT8_MAX : UINT8_MAX)) return steps;
  return cast(cast(steps, is_signed ? DType::kInt8 : DType::kUInt8), steps.dtype());
}

Masked on_grid(Value x, const Grid& grid) {
  require_float(x);
  if (grid.low > grid.high) fail("quant_min, {}, is above quant_max, {}", grid.low, grid.high);
  const DType wide = compute_type(x.dtype());
  const Value scale = cast(grid.scale, DType::kFloat32);
  const Value zero = cast(grid.zero, wide);
  // A NaN becomes the lowest code.
  const Value scaled = cast(where(isnan(x), -HUGE_VAL, x), wide) * cast(1 / scale, wide);
  const Value steps = is_float(grid.zero.dtype()) ? round(scaled + zero) : round(scaled) + zero;
  const Value codes = clamp(steps, grid.low, grid.high);
  const Value restored = (cast(as_codes(codes, grid), DType::kFloat32) - cast(zero, DType::kFloat32)) * scale;
  return {cast(restored, x.dtype()), codes == steps};
}

Masked fake_quantized(Value x, const Grid& grid) {
  const auto [y, inside] = on_grid(x, grid);
  return {straight_through(y, where(inside, x, 0)), inside};
}

Masked fake_quantized_if(Value flag, Value x, const Grid& grid) {
  const auto [y, inside] = fake_quantized(x, grid);
  const Value is_off = one_number(flag) == 0;
  return {where(is_off, x, y), inside | is_off};
}

template <class Zero>
Masked fake_tensor_masked(Value x, Value scale, Zero zero, int64_t low, int64_t high) {
  return fake_quantized(x, tensor_grid(scale, zero, low, high));
}

template <class Zero>
Value fake_tensor(Value x, Value scale, Zero zero, int64_t low, int64_t high) {
  return fake_tensor_masked(x, scale, zero, low, high)[0];
}

Masked fake_tensor_if(Value x, Value scale, Value zero, Value flag, int64_t low, int64_t high) {
  return fake_quantized_if(flag, x, tensor_grid(scale, zero, low, high));
}

Masked fake_channels_masked(Value x, Value scale, Value zero, int64_t dim, int64_t low, int64_t high) {
  return fake_quantized(x, channel_grid(x, scale, zero, dim, low, high));
}

Value fake_channels(Value x, Value scale, Value zero, int64_t dim, int64_t low, int64_t high) {
  return fake_channels_masked(x, scale, zero, dim, low, high)[0];
}

// The grid has gradients too, those of learned step size quantisation. `whole` is its zero point as PyTorch's
// backward pass rounds it.
Value on_learned_grid(Value x, const Grid& grid, Value whole, double factor) {
  const auto constant = [](Value slope) { return straight_through(slope, 0); };
  const Value zero = cast(clamp(round(grid.zero), grid.low, grid.high), DType::kInt64);
  const Value inverse = 1 / grid.scale;
  const Value steps = round(whole + x * inverse);
  const Value codes = clamp(steps, grid.low, grid.high);
  const Value inside = codes == steps;
  const Value by_scale = where(inside, ((codes - whole) * grid.scale - x) * inverse, codes - whole);
  const Value by_zero = where(inside, 0, -grid.scale);
  return straight_through(
      on_grid(x, {grid.scale, zero, grid.low, grid.high})[0],
      where(inside, x, 0) + (grid.scale * constant(by_scale) + grid.zero * constant(by_zero)) * factor);
}

Value learned_tensor(Value x, Value scale, Value zero, int64_t low, int64_t high, double factor) {
  const Grid grid{one_number(scale), one_number(zero), low, high};
  return on_learned_grid(x, grid, trunc(clamp(grid.zero + 0.5, low, high)), factor);
}

Value learned_channels(Value x, Value scale, Value zero, int64_t dim, int64_t low, int64_t high,
                       double factor) {
  const Grid grid = channel_grid(x, scale, zero, dim, low, high);
  return on_learned_grid(x, grid, clamp(round(grid.zero), low, high), factor);
}

// The scale and zero point that FBGEMM gives to a range, with its mix of float32 and float64.
std::array<Value, 2> fit_grid(Value least, Value most, int64_t low, int64_t high, bool symmetric) {
  constexpr double kEmptyScale = 0.1;
  constexpr float kSmallestScale = 6.1e-5F;
  const auto precise = [](Value x) { return cast(x, DType::kFloat64); };
  const int64_t width = high - low;
  const Value straddles = (least < 0) & (most > 0);
  if (symmetric) {
    const int64_t half = width / 2;
    const Value step = maximum(least / -(half + 1), most / half);
    least = where(straddles, step * -(half + 1), least);
    most = where(straddles, step * half, most);
  }
  least = minimum(least, 0);
  most = maximum(most, 0);
  Value fitted = cast((precise(most) - precise(least)) / width, DType::kFloat32);
  fitted = where(isinf(1 / fitted), kEmptyScale, fitted);
  const Value scale = maximum(fitted, kSmallestScale);
  const Value stretch = scale / fitted;
  const Value first = precise(least * stretch) / precise(scale);
  const Value last = precise(most * stretch) / precise(scale);
  // From the end of the range that has the smaller terms.
  Value zero = where(abs(first) + std::abs(low) < abs(last) + std::abs(high), low - first, high - last);
  if (symmetric) zero = where(straddles, static_cast<double>(low + high) / 2, zero);
  return {scale, round(clamp(zero, low, high))};
}

// The result and its mask, and then the new values of the four buffers.
std::array<Value, 6> observe(Value x, Value observes, Value quantizes, Value least, Value most, Value scale,
                             Value zero, double rate, int64_t low, int64_t high, int64_t dim, bool by_channel,
                             bool symmetric) {
  const Value rows = by_channel ? as_matrix(move_dim(x, dim, 0), 1) : reshape(x, {1, x.numel()});
  require(least.numel() == rows.size(0),
          "the observer of {} has not seen data: run the model once before the export", x);
  const auto updated = [](Value flag, Value buffer, Value content) {
    content = cast(reshape(content, buffer.shape()), buffer.dtype());
    return straight_through(where(one_number(flag) == 0, buffer, content), 0);
  };
  const auto averaged = [&](Value running, Value seen) {
    seen = cast(reshape(seen, running.shape()), running.dtype());
    return updated(observes, running, where(isinf(running), seen, running + (seen - running) * rate));
  };
  least = averaged(least, amin(rows, {1}));
  most = averaged(most, amax(rows, {1}));
  const auto fitted =
      fit_grid(cast(least, DType::kFloat32), cast(most, DType::kFloat32), low, high, symmetric);
  scale = updated(quantizes, scale, fitted[0]);
  zero = updated(quantizes, zero, fitted[1]);
  const auto [y, inside] = fake_quantized_if(
      quantizes, x,
      by_channel ? channel_grid(x, scale, zero, dim, low, high) : tensor_grid(scale, zero, low, high));
  return {y, inside, least, most, scale, zero};
}

Masked observe_masked(Value x, Value observes, Value quantizes, Value least, Value most, Value scale,
                      Value zero, double rate, int64_t low, int64_t high, int64_t dim, bool by_channel,
                      bool symmetric) {
  const auto results =
      observe(x, observes, quantizes, least, most, scale, zero, rate, low, high, dim, by_channel, symmetric);
  size_t at = 2;
  for (const Value buffer : {least, most, scale, zero}) Tracer::current().mutate(buffer, results[at++]);
  return {results[0], results[1]};
}

Value observe_in_place(Value x, Value observes, Value quantizes, Value least, Value most, Value scale,
                       Value zero, double rate, int64_t low, int64_t high, int64_t dim, bool by_channel,
                       bool symmetric) {
  if (known(x.numel() == 0)) return rounded(x);
  return observe_masked(x, observes, quantizes, least, most, scale, zero, rate, low, high, dim, by_channel,
                        symmetric)[0];
}

}  // namespace

extern constexpr Operator kAtenFakeQuantizePerTensorAffine =
    def<"aten::fake_quantize_per_tensor_affine(Tensor self, float scale, int zero_point, int quant_min, "
        "int quant_max) -> Tensor",
        fake_tensor<SymInt>>();
extern constexpr Operator kAtenFakeQuantizePerTensorAffineTensorQparams =
    def<"aten::fake_quantize_per_tensor_affine.tensor_qparams(Tensor self, Tensor scale, Tensor "
        "zero_point, int quant_min, int quant_max) -> Tensor",
        fake_tensor<Value>>();
extern constexpr Operator kAtenFakeQuantizePerTensorAffineCachemask =
    def<"aten::fake_quantize_per_tensor_affine_cachemask(Tensor self, float scale, int zero_point, int "
        "quant_min, int quant_max) -> (Tensor output, Tensor mask)",
        fake_tensor_masked<SymInt>>();
extern constexpr Operator kAtenFakeQuantizePerTensorAffineCachemaskTensorQparams =
    def<"aten::_fake_quantize_per_tensor_affine_cachemask_tensor_qparams(Tensor self, Tensor scale, "
        "Tensor zero_point, Tensor fake_quant_enabled, int quant_min, int quant_max) -> (Tensor output, "
        "Tensor mask)",
        fake_tensor_if>();
extern constexpr Operator kAtenFakeQuantizePerChannelAffine =
    def<"aten::fake_quantize_per_channel_affine(Tensor self, Tensor scale, Tensor zero_point, int axis, "
        "int quant_min, int quant_max) -> Tensor",
        fake_channels>();
extern constexpr Operator kAtenFakeQuantizePerChannelAffineCachemask =
    def<"aten::fake_quantize_per_channel_affine_cachemask(Tensor self, Tensor scale, Tensor zero_point, "
        "int axis, int quant_min, int quant_max) -> (Tensor output, Tensor mask)",
        fake_channels_masked>();
extern constexpr Operator kAtenFakeQuantizeLearnablePerTensorAffine =
    def<"aten::_fake_quantize_learnable_per_tensor_affine(Tensor self, Tensor scale, Tensor zero_point, "
        "int quant_min, int quant_max, float grad_factor=1.) -> Tensor",
        learned_tensor>();
extern constexpr Operator kAtenFakeQuantizeLearnablePerChannelAffine =
    def<"aten::_fake_quantize_learnable_per_channel_affine(Tensor self, Tensor scale, Tensor zero_point, "
        "int axis, int quant_min, int quant_max, float grad_factor=1.) -> Tensor",
        learned_channels>();
extern constexpr Operator kAtenFusedMovingAvgObsFakeQuant =
    def<"aten::fused_moving_avg_obs_fake_quant(Tensor self, Tensor observer_on, Tensor fake_quant_on, "
        "Tensor(a!) running_min, Tensor(b!) running_max, Tensor(c!) scale, Tensor(d!) zero_point, float "
        "averaging_const, int quant_min, int quant_max, int ch_axis, bool per_row_fake_quant=False, bool "
        "symmetric_quant=False) -> Tensor",
        observe_in_place>();
extern constexpr Operator kAtenFusedMovingAvgObsFqHelper =
    def<"aten::_fused_moving_avg_obs_fq_helper(Tensor self, Tensor observer_on, Tensor fake_quant_on, "
        "Tensor(a!) running_min, Tensor(b!) running_max, Tensor(c!) scale, Tensor(d!) zero_point, float "
        "averaging_const, int quant_min, int quant_max, int ch_axis, bool per_row_fake_quant=False, bool "
        "symmetric_quant=False) -> (Tensor output, Tensor mask)",
        observe_masked>();
extern constexpr Operator kAtenFusedMovingAvgObsFqHelperFunctional =
    def<"aten::_fused_moving_avg_obs_fq_helper_functional(Tensor self, Tensor observer_on, Tensor "
        "fake_quant_on, Tensor running_min, Tensor running_max, Tensor scale, Tensor zero_point, float "
        "averaging_const, int quant_min, int quant_max, int ch_axis, bool per_row_fake_quant=False, bool "
        "symmetric_quant=False) -> (Tensor output, Tensor mask, Tensor running_min_out, Tensor "
        "running_max_out, Tensor scale_out, Tensor zero_point_out)",
        observe>();

}  // namespace taper
