// Gradients of arithmetic, and of what selects one of its operands.
#include "ops/elementwise/arithmetic.h"

#include "grad/rule.h"
#include "ops/ops.h"

namespace taper {

extern const Operator kAtenClamp, kAtenClampTensor, kAtenClip, kAtenClipTensor, kAtenClampMin,
    kAtenClampMinTensor, kAtenClampMax, kAtenClampMaxTensor, kAtenDivMode, kAtenDivideMode, kAtenNextafter;

namespace {

// Equal operands share the gradient.
void give_to_extreme(const Backward& b, Value first_loses, Value second_loses) {
  const Value share = where(b.operand(0) == b.operand(1), b.gradient() * 0.5, b.gradient());
  b.give(0, where(first_loses, 0, share));
  b.give(1, where(second_loses, 0, share));
}

// Unlike in maximum and minimum, a value on a bound keeps the whole gradient.
void give_to_clamped(const Backward& b, Value low, Value high) {
  const Value x = b.operand();
  const Value g = b.gradient();
  Value inside = true;
  if (low.defined()) inside = x >= low;
  if (high.defined()) inside = inside & (x <= high);
  b.give(x, where(inside, g, 0));
  const bool both = low.defined() && high.defined();
  if (b.wants(low)) b.give(low, where(both ? (x < low) & (low < high) : x < low, g, 0));
  if (b.wants(high)) b.give(high, where(both ? (x > high) | (high < low) : x > high, g, 0));
}

void clamp_gradient(const Backward& b) { give_to_clamped(b, b.operand(1), b.operand(2)); }
void clamp_min_gradient(const Backward& b) { give_to_clamped(b, b.operand(1), {}); }
void clamp_max_gradient(const Backward& b) { give_to_clamped(b, {}, b.operand(1)); }

void rounded_division_gradient(const Backward& b) {
  if (b.arg(2).is_none()) b.decline();
}

}  // namespace

extern constexpr Gradient kAddGradient = rule(kAdd, [](const Backward& b) {
  b.give(0, b.gradient());
  b.give(1, b.gradient());
});
extern constexpr Gradient kSubGradient = rule(kSub, [](const Backward& b) {
  b.give(0, b.gradient());
  b.give(1, -b.gradient());
});
extern constexpr Gradient kMulGradient = rule(kMul, [](const Backward& b) {
  b.give(0, b.gradient() * b.operand(1));
  b.give(1, b.gradient() * b.operand(0));
});
extern constexpr Gradient kDivGradient = rule(kDiv, [](const Backward& b) {
  b.give(0, b.gradient() / b.operand(1));
  b.give(1, -b.gradient() * (b.result() / b.operand(1)));
});
extern constexpr Gradient kFmodGradient = rule(kFmod, [](const Backward& b) {
  b.give(0, b.gradient());
  b.give(1, -b.gradient() * trunc_div(b.operand(0), b.operand(1)));
});
extern constexpr Gradient kPowGradient = rule(kPow, [](const Backward& b) {
  const Value base = b.operand(0);
  const Value exponent = b.operand(1);
  b.give(0, where(exponent == 0, 0, b.gradient() * (exponent * pow(base, exponent - 1))));
  b.give(1, b.gradient() * where((base == 0) & (exponent >= 0), 0, b.result() * log(base)));
});
extern constexpr Gradient kNegGradient = rule(kNeg, [](const Backward& b) { b.give(0, -b.gradient()); });
extern constexpr Gradient kAbsGradient =
    rule(kAbs, [](const Backward& b) { b.give(0, b.gradient() * sign(b.operand())); });
extern constexpr Gradient kCastGradient = rule(kCast, [](const Backward& b) { b.give(0, b.gradient()); });

extern constexpr Gradient kFloorGradient = rule(kFloor, give_nothing);
extern constexpr Gradient kRoundGradient = rule(kRound, give_nothing);
extern constexpr Gradient kAtenDivModeGradient = rule(kAtenDivMode, rounded_division_gradient);
extern constexpr Gradient kAtenDivideModeGradient = rule(kAtenDivideMode, rounded_division_gradient);
extern constexpr Gradient kAtenNextafterGradient = rule(kAtenNextafter, [](const Backward& b) {
  b.give(0, where(b.operand(0) != b.operand(1), b.gradient(), 0));
});

extern constexpr Gradient kWhereGradient = rule(kWhere, [](const Backward& b) {
  b.give(0, where(b.operand(2), b.gradient(), 0));
  b.give(1, where(b.operand(2), 0, b.gradient()));
});
extern constexpr Gradient kMaximumGradient = rule(kMaximum, [](const Backward& b) {
  give_to_extreme(b, b.operand(0) < b.operand(1), b.operand(0) > b.operand(1));
});
extern constexpr Gradient kMinimumGradient = rule(kMinimum, [](const Backward& b) {
  give_to_extreme(b, b.operand(0) > b.operand(1), b.operand(0) < b.operand(1));
});
extern constexpr Gradient kAtenClampGradient = rule(kAtenClamp, clamp_gradient);
extern constexpr Gradient kAtenClampTensorGradient = rule(kAtenClampTensor, clamp_gradient);
extern constexpr Gradient kAtenClipGradient = rule(kAtenClip, clamp_gradient);
extern constexpr Gradient kAtenClipTensorGradient = rule(kAtenClipTensor, clamp_gradient);
extern constexpr Gradient kAtenClampMinGradient = rule(kAtenClampMin, clamp_min_gradient);
extern constexpr Gradient kAtenClampMinTensorGradient = rule(kAtenClampMinTensor, clamp_min_gradient);
extern constexpr Gradient kAtenClampMaxGradient = rule(kAtenClampMax, clamp_max_gradient);
extern constexpr Gradient kAtenClampMaxTensorGradient = rule(kAtenClampMaxTensor, clamp_max_gradient);

}  // namespace taper
