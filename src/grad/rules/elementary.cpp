// Gradients of the elementary and special functions.
#include "ops/elementwise/elementary.h"

#include <numbers>

#include "grad/rule.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/special.h"
#include "ops/ops.h"

namespace taper {

extern const Operator kAtenAcosh, kAtenArccosh, kAtenSinh, kAtenCosh, kAtenHypot;

namespace {

constexpr double kErfSlope = 2 * std::numbers::inv_sqrtpi;  // at zero

// For a function of one operand, whose derivative is kSlope(x, y).
template <Value kSlope(Value x, Value y)>
void times_slope(const Backward& b) {
  b.give(0, b.gradient() * kSlope(b.operand(), b.result()));
}

Value exp_slope(Value /*x*/, Value y) { return y; }
Value expm1_slope(Value /*x*/, Value y) { return y + 1; }
Value sin_slope(Value x, Value /*y*/) { return cos(x); }
Value cos_slope(Value x, Value /*y*/) { return -sin(x); }
Value tanh_slope(Value /*x*/, Value y) { return 1 - y * y; }
Value sinh_slope(Value x, Value /*y*/) { return call(kAtenCosh, {x}); }
Value cosh_slope(Value x, Value /*y*/) { return call(kAtenSinh, {x}); }
Value acosh_slope(Value x, Value /*y*/) { return rsqrt(x * x - 1); }
Value erf_slope(Value x, Value /*y*/) { return exp(-(x * x)) * kErfSlope; }
Value erfinv_slope(Value /*x*/, Value y) { return exp(y * y) / kErfSlope; }
Value erfcx_slope(Value x, Value y) { return 2 * x * y - kErfSlope; }
Value quantile_slope(Value /*p*/, Value y) { return exp(y * y / 2) * (2 * std::numbers::sqrt2 / kErfSlope); }
Value log_gamma_slope(Value x, Value /*y*/) { return call(kDigamma, {x}); }
Value digamma_slope(Value x, Value /*y*/) { return call(kZeta, {full_like(x, 2), x}); }

template <int kSign>
void incomplete_gamma_gradient(const Backward& b) {
  const Value a = b.operand(0);
  const Value x = b.operand(1);
  b.lack(0);
  b.give(1, b.gradient() * kSign * exp((a - 1) * log(x) - x - call(kLogGamma, {a})));
}

// The order is 0 or 1.
void scaled_bessel_gradient(const Backward& b) {
  const Value x = b.operand(0);
  const Value order = b.operand(1);
  const Value other = call(kScaledBesselI, {x, 1 - order});
  const Value tail = order * where(x == 0, 0.5, b.result() / x);
  b.give(0, b.gradient() * (other - sign(x) * b.result() - tail));
}

}  // namespace

extern constexpr Gradient kSqrtGradient =
    rule(kSqrt, [](const Backward& b) { b.give(0, b.gradient() / (2 * b.result())); });
extern constexpr Gradient kLogGradient =
    rule(kLog, [](const Backward& b) { b.give(0, b.gradient() / b.operand()); });
extern constexpr Gradient kLog1pGradient =
    rule(kLog1p, [](const Backward& b) { b.give(0, b.gradient() / (b.operand() + 1)); });
extern constexpr Gradient kExpGradient = rule(kExp, times_slope<exp_slope>);
extern constexpr Gradient kExpm1Gradient = rule(kExpm1, times_slope<expm1_slope>);
extern constexpr Gradient kSinGradient = rule(kSin, times_slope<sin_slope>);
extern constexpr Gradient kCosGradient = rule(kCos, times_slope<cos_slope>);
extern constexpr Gradient kTanhGradient = rule(kTanh, times_slope<tanh_slope>);
extern constexpr Gradient kAtenSinhGradient = rule(kAtenSinh, times_slope<sinh_slope>);
extern constexpr Gradient kAtenCoshGradient = rule(kAtenCosh, times_slope<cosh_slope>);
extern constexpr Gradient kAtenAcoshGradient = rule(kAtenAcosh, times_slope<acosh_slope>);
extern constexpr Gradient kAtenArccoshGradient = rule(kAtenArccosh, times_slope<acosh_slope>);
extern constexpr Gradient kAtan2Gradient = rule(kAtan2, [](const Backward& b) {
  const Value square = b.operand(0) * b.operand(0) + b.operand(1) * b.operand(1);
  const Value scaled = b.gradient() * where(square == 0, 0, 1 / square);
  b.give(0, scaled * b.operand(1));
  b.give(1, -scaled * b.operand(0));
});
// At the origin, a complex number's magnitude has a gradient of zero, but torch.hypot has NaN.
extern constexpr Gradient kHypotGradient = rule(kHypot, [](const Backward& b) {
  for (const int at : {0, 1})
    b.give(at, b.gradient() * where(b.result() == 0, 0, b.operand(at) / b.result()));
});
extern constexpr Gradient kAtenHypotGradient = rule(kAtenHypot, [](const Backward& b) {
  for (const int at : {0, 1}) b.give(at, b.gradient() * (b.operand(at) / b.result()));
});

extern constexpr Gradient kErfGradient = rule(kErf, times_slope<erf_slope>);
extern constexpr Gradient kErfinvGradient = rule(kErfinv, times_slope<erfinv_slope>);
extern constexpr Gradient kErfcxGradient = rule(kErfcx, times_slope<erfcx_slope>);
extern constexpr Gradient kNormalQuantileGradient = rule(kNormalQuantile, times_slope<quantile_slope>);
extern constexpr Gradient kLogGammaGradient = rule(kLogGamma, times_slope<log_gamma_slope>);
extern constexpr Gradient kDigammaGradient = rule(kDigamma, times_slope<digamma_slope>);
extern constexpr Gradient kZetaGradient = rule(kZeta, [](const Backward& b) {
  b.lack(0);
  b.give(1, -b.gradient() * b.operand(0) * call(kZeta, {b.operand(0) + 1, b.operand(1)}));
});
extern constexpr Gradient kLowerGammaGradient = rule(kLowerGamma, incomplete_gamma_gradient<1>);
extern constexpr Gradient kUpperGammaGradient = rule(kUpperGamma, incomplete_gamma_gradient<-1>);
extern constexpr Gradient kScaledBesselIGradient = rule(kScaledBesselI, scaled_bessel_gradient);

}  // namespace taper
