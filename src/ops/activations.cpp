#include "ops/activations.h"

#include <numbers>

#include "graph/implement.h"
#include "kernels/float_loops.h"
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
Value leaky_relu(Value x, Scalar slope) { return where(x > 0, x, x * slope); }

Value elu(Value x, Scalar alpha, Scalar scale, Scalar input_scale) {
  return where(x > 0, x * scale, expm1(x * input_scale) * (alpha * scale));
}

Value softplus(Value x, Scalar beta, Scalar threshold) {
  const Value scaled = x * beta;
  return where(scaled > threshold, x, log1p(exp(scaled)) / beta);
}

Value dropout(Value x, double probability, bool train) {
  if (train && probability != 0) fail("dropout in training mode is not supported: export after model.eval()");
  return x;
}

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

// PyTorch's schemas do not say so, but outside training these return their very argument.
extern constexpr Operator kAtenDropout =
    def<"aten::dropout(Tensor(a) input, float p, bool train) -> Tensor(a)", dropout>();
extern constexpr Operator kAtenFeatureDropout =
    def<"aten::feature_dropout(Tensor(a) input, float p, bool train) -> Tensor(a)", dropout>();

}  // namespace taper
