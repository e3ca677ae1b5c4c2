#include "ops/elementwise/activations.h"

#include <numbers>

#include "graph/implement.h"
#include "graph/sources.h"
#include "kernels/elementwise/float_loops.h"
#include "ops/elementwise/float_parts.h"
#include "ops/ops.h"

namespace taper {
namespace {

Value hardsigmoid(Value x) { return clamp(x + 3, 0, 6) / 6; }

// The meanings of the four that have a fused loop.
Value sigmoid_parts(Value x) { return 1 / (1 + exp(-x)); }
Value silu_parts(Value x) { return x / (1 + exp(-x)); }
Value gelu_parts(Value x) { return x * 0.5 * (1 + erf(x * (std::numbers::sqrt2 / 2))); }
Value hardswish_parts(Value x) { return x * hardsigmoid(x); }

Value fused_activation(const Operator& op, Value x) {
  require_float(x);
  return call(op, {x});
}

Value silu(Value x) { return fused_activation(kSilu, x); }

Value gelu(Value x, std::string_view approximate) {
  if (approximate == "none") return fused_activation(kGelu, x);
  if (approximate != "tanh") fail("approximate must be 'none' or 'tanh', not '{}'", approximate);
  constexpr double kRootOfTwoOverPi = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x * 0.5 * (1 + tanh((x + x * x * x * 0.044715) * kRootOfTwoOverPi));
}

Value hardtanh(Value x, Value low, Value high) {
  return clamp(x, cast(low, x.dtype()), cast(high, x.dtype()));
}
Value relu6(Value x) { return hardtanh(x, 0, 6); }
Value leaky_relu(Value x, Value slope) {
  // Without a comparison, the layer before it need not keep zeros exact.
  const Maybe<Scalar> number = slope->weak ? number_in(slope) : std::nullopt;
  const bool is_gentle = number && number->is_constant() && number->real() > 1e-6 && number->real() <= 1;
  return is_gentle ? maximum(x, x * slope) : where(x > 0, x, x * slope);
}

Value elu(Value x, Scalar alpha, Scalar scale, Scalar input_scale) {
  return where(x > 0, x * scale, expm1(x * input_scale) * (alpha * scale));
}

Value softplus(Value x, Scalar beta, Scalar threshold) {
  const Value scaled = x * beta;
  return where(scaled > threshold, x, log1p(exp(scaled)) / beta);
}

Value selu(Value x) { return elu(x, 1.6732632423543772, 1.0507009873554805, 1); }

Value celu(Value x, Scalar alpha) {
  require(alpha != 0, "alpha must not be zero");
  return elu(x, alpha, 1, Scalar(1) / alpha);
}

Value prelu(Value x, Value slopes) {
  require_same_dtype(x, slopes);
  require_rank(slopes, 0, 1);
  slopes = x.rank() < 2 ? reshape(slopes, {}) : along(slopes, 1, x.rank());
  return leaky_relu(x, broadcast_to(slopes, x.shape()));
}

Value glu(Value x, int64_t dim) {
  require(x.size(dim) % 2 == 0, "dimension {} of {} must be even", dim, x);
  const SymInt half = x.size(dim) / 2;
  return slice(x, dim, 0, half) * sigmoid(slice(x, dim, half, half));
}

// x * tanh(softplus(x)), with one exponential. From 20 on, the factor is 1 even in float64.
Value mish(Value x) {
  const Value power = exp(minimum(x, 20));
  const Value numerator = power * (power + 2);
  return x * (numerator / (numerator + 2));
}

Value hardshrink(Value x, Scalar width) { return where(abs(x) <= width, 0, x); }
Value softshrink(Value x, Scalar width) {
  require(width >= 0, "lambd must not be negative");
  return where(abs(x) <= width, 0, x - copysign(width, x));
}

Value threshold(Value x, Value limit, Value fill) {
  return where(x <= cast(limit, x.dtype()), cast(fill, x.dtype()), x);
}

// The second result only serves PyTorch's own backward pass.
std::array<Value, 2> log_sigmoid_and_buffer(Value x) { return {log_sigmoid(x), exp(-abs(x))}; }

}  // namespace

extern constexpr Operator kSigmoid =
    def<"taper::sigmoid(Tensor x) -> Tensor", sigmoid_parts>(Role::kPointwise);
extern constexpr Operator kSilu = def<"taper::silu(Tensor x) -> Tensor", silu_parts>(Role::kPointwise);
extern constexpr Operator kGelu = def<"taper::gelu(Tensor x) -> Tensor", gelu_parts>(Role::kPointwise);
extern constexpr Operator kHardswish =
    def<"taper::hardswish(Tensor x) -> Tensor", hardswish_parts>(Role::kPointwise);
extern constexpr Loop kSigmoidFloat32 = simd_loop(kSigmoid, kernels::sigmoid_loop);
extern constexpr Loop kSiluFloat32 = simd_loop(kSilu, kernels::silu_loop);
extern constexpr Loop kGeluFloat32 = simd_loop(kGelu, kernels::gelu_loop);
extern constexpr Loop kHardswishFloat32 = simd_loop(kHardswish, kernels::hardswish_loop);

Value relu(Value x) { return maximum(x, 0); }
Value sigmoid(Value x) { return call(kSigmoid, {to_float(x)}); }
Value hardswish(Value x) { return fused_activation(kHardswish, x); }

Value log_sigmoid(Value x) {
  const Value negative = x < 0;
  return where(negative, x, 0) - log1p(exp(where(negative, x, -x)));
}

extern constexpr Operator kAtenRelu = def<"aten::relu(Tensor self) -> Tensor", relu>();
extern constexpr Operator kAtenRelu6 = def<"aten::relu6(Tensor self) -> Tensor", relu6>();
extern constexpr Operator kAtenSigmoid = def<"aten::sigmoid(Tensor self) -> Tensor", sigmoid>();
extern constexpr Operator kAtenSilu = def<"aten::silu(Tensor self) -> Tensor", silu>();
extern constexpr Operator kAtenGelu =
    def<"aten::gelu(Tensor self, *, str approximate='none') -> Tensor", gelu>();
extern constexpr Operator kAtenHardsigmoid = def<"aten::hardsigmoid(Tensor self) -> Tensor", hardsigmoid>();
extern constexpr Operator kAtenHardswish = def<"aten::hardswish(Tensor self) -> Tensor", hardswish>();
extern constexpr Operator kAtenHardtanh =
    def<"aten::hardtanh(Tensor self, Scalar min_val=-1, Scalar max_val=1) -> Tensor", hardtanh>();
extern constexpr Operator kAtenLeakyRelu =
    def<"aten::leaky_relu(Tensor self, Scalar negative_slope=0.01) -> Tensor", leaky_relu>();
extern constexpr Operator kAtenElu =
    def<"aten::elu(Tensor self, Scalar alpha=1, Scalar scale=1, Scalar input_scale=1) -> Tensor", elu>();
extern constexpr Operator kAtenSoftplus =
    def<"aten::softplus(Tensor self, Scalar beta=1, Scalar threshold=20) -> Tensor", softplus>();
extern constexpr Operator kAtenSelu = def<"aten::selu(Tensor self) -> Tensor", selu>();
extern constexpr Operator kAtenCelu = def<"aten::celu(Tensor self, Scalar alpha=1.0) -> Tensor", celu>();
extern constexpr Operator kAtenPrelu = def<"aten::prelu(Tensor self, Tensor weight) -> Tensor", prelu>();
extern constexpr Operator kAtenPreluKernel =
    def<"aten::_prelu_kernel(Tensor self, Tensor weight) -> Tensor", leaky_relu>();
extern constexpr Operator kAtenGlu = def<"aten::glu(Tensor self, int dim=-1) -> Tensor", glu>();
extern constexpr Operator kAtenMish = def<"aten::mish(Tensor self) -> Tensor", mish>();
extern constexpr Operator kAtenHardshrink =
    def<"aten::hardshrink(Tensor self, Scalar lambd=0.5) -> Tensor", hardshrink>();
extern constexpr Operator kAtenSoftshrink =
    def<"aten::softshrink(Tensor self, Scalar lambd=0.5) -> Tensor", softshrink>();
extern constexpr Operator kAtenThreshold =
    def<"aten::threshold(Tensor self, Scalar threshold, Scalar value) -> Tensor", threshold>();
extern constexpr Operator kAtenLogSigmoid = def<"aten::log_sigmoid(Tensor self) -> Tensor", log_sigmoid>();
extern constexpr Operator kAtenLogSigmoidForward =
    def<"aten::log_sigmoid_forward(Tensor self) -> (Tensor output, Tensor buffer)", log_sigmoid_and_buffer>();
extern constexpr Operator kAtenSpecialExpit = def<"aten::special_expit(Tensor self) -> Tensor", sigmoid>();

}  // namespace taper
