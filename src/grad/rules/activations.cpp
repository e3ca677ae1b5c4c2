// Gradients of activations, softmax and losses. Their decompositions would be slower, would overflow on the
// side that is not chosen, or would split the gradient at a kink.
#include "ops/elementwise/activations.h"

#include <numbers>

#include "grad/rule.h"
#include "ops/ops.h"
#include "ops/reductions/losses.h"
#include "ops/reductions/softmax.h"

namespace taper {

extern const Operator kAtenRelu, kAtenRelu6, kAtenHardtanh, kAtenHardsigmoid, kAtenElu, kAtenSelu, kAtenCelu,
    kAtenLeakyRelu, kAtenSoftplus, kAtenSafeSoftmax, kAtenBinaryCrossEntropy;

namespace {

void give_between(const Backward& b, Value low, Value high, Value gradient) {
  b.give(0, where((b.operand() <= low) | (b.operand() >= high), 0, gradient));
}

void give_to_elu(const Backward& b, Value alpha, Value scale, Value input_scale) {
  const Value x = b.operand();
  b.give(0, b.gradient() * scale * where(x > 0, 1, exp(x * input_scale) * alpha * input_scale));
}

void give_to_softmax(const Backward& b, int64_t dim) {
  b.give(0, b.result() * (b.gradient() - sum(b.gradient() * b.result(), {dim}, true)));
}

void binary_cross_entropy_gradient(const Backward& b) {
  constexpr double kLeastVariance = 1e-12;
  const Value x = b.operand(0);
  Value g = b.gradient();
  if (b.arg(3).integer() == kMeanLoss) g = g / x.numel();
  if (!b.arg(2).is_none()) g = g * b.operand(2);
  b.give(0, g * (x - reshape(b.operand(1), x.shape())) / maximum((1 - x) * x, kLeastVariance));
  b.give(1, reshape(g * (log1p(-x) - log(x)), b.operand(1).shape()));
  b.lack(2);
}

}  // namespace

// By the result, so that the operand need not be kept and relu can still merge into a product.
extern constexpr Gradient kAtenReluGradient =
    rule(kAtenRelu, [](const Backward& b) { b.give(0, where(b.result() <= 0, 0, b.gradient())); });
extern constexpr Gradient kAtenRelu6Gradient = rule(kAtenRelu6, [](const Backward& b) {
  b.give(0, where((b.result() <= 0) | (b.result() >= 6), 0, b.gradient()));
});
extern constexpr Gradient kAtenLeakyReluGradient = rule(kAtenLeakyRelu, [](const Backward& b) {
  b.give(0, where(b.operand() > 0, b.gradient(), b.gradient() * b.operand(1)));
});
extern constexpr Gradient kAtenHardtanhGradient =
    rule(kAtenHardtanh, [](const Backward& b) { give_between(b, b.operand(1), b.operand(2), b.gradient()); });
extern constexpr Gradient kAtenHardsigmoidGradient =
    rule(kAtenHardsigmoid, [](const Backward& b) { give_between(b, -3, 3, b.gradient() / 6); });
extern constexpr Gradient kHardswishGradient = rule(kHardswish, [](const Backward& b) {
  const Value x = b.operand();
  b.give(0, where(x <= -3, 0, where(x >= 3, b.gradient(), b.gradient() * (x / 3 + 0.5))));
});
extern constexpr Gradient kSigmoidGradient =
    rule(kSigmoid, [](const Backward& b) { b.give(0, b.gradient() * (1 - b.result()) * b.result()); });
extern constexpr Gradient kSiluGradient = rule(kSilu, [](const Backward& b) {
  const Value gate = sigmoid(b.operand());
  b.give(0, b.gradient() * gate * (1 + b.operand() * (1 - gate)));
});
extern constexpr Gradient kGeluGradient = rule(kGelu, [](const Backward& b) {
  constexpr double kRootOfHalf = std::numbers::sqrt2 / 2;
  const Value x = b.operand();
  const Value density = exp(x * x * -0.5) * (kRootOfHalf * std::numbers::inv_sqrtpi);
  b.give(0, b.gradient() * (0.5 + erf(x * kRootOfHalf) * 0.5 + x * density));
});
extern constexpr Gradient kAtenEluGradient =
    rule(kAtenElu, [](const Backward& b) { give_to_elu(b, b.operand(1), b.operand(2), b.operand(3)); });
extern constexpr Gradient kAtenSeluGradient =
    rule(kAtenSelu, [](const Backward& b) { give_to_elu(b, 1.6732632423543772, 1.0507009873554805, 1); });
extern constexpr Gradient kAtenCeluGradient = rule(
    kAtenCelu, [](const Backward& b) { give_to_elu(b, b.operand(1), 1, Scalar(1) / b.arg(1).number()); });
extern constexpr Gradient kAtenSoftplusGradient = rule(kAtenSoftplus, [](const Backward& b) {
  const Value scaled = b.operand() * b.operand(1);
  b.give(0, where(scaled > b.operand(2), b.gradient(), b.gradient() * sigmoid(scaled)));
});

extern constexpr Gradient kSoftmaxGradient = rule(kSoftmax, [](const Backward& b) { give_to_softmax(b, 1); });
extern constexpr Gradient kAtenSafeSoftmaxGradient =
    rule(kAtenSafeSoftmax, [](const Backward& b) { give_to_softmax(b, b.arg(1).integer()); });
extern constexpr Gradient kLogSoftmaxGradient = rule(kLogSoftmax, [](const Backward& b) {
  b.give(0, b.gradient() - exp(b.result()) * sum(b.gradient(), {1}, true));
});
extern constexpr Gradient kAtenBinaryCrossEntropyGradient =
    rule(kAtenBinaryCrossEntropy, binary_cross_entropy_gradient);

}  // namespace taper
