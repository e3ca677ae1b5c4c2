// Trigonometric and hyperbolic functions, logarithms and error functions.
#include "ops/elementwise/elementary.h"

#include <numbers>

#include "ops/elementwise/float_parts.h"
#include "ops/elementwise/logic.h"
#include "ops/elementwise/shortcuts.h"
#include "ops/ops.h"

namespace taper {
namespace {

using std::numbers::ln2;
using std::numbers::pi;

void promote_to_floats(Value& a, Value& b) {
  const DType dtype = float_type(result_type({a, b}));
  a = cast(a, dtype);
  b = cast(b, dtype);
}

// The meanings of the four that have a loop of their own, which is exact at powers and far from zero.
Value log2_parts(Value x) { return log(x) / ln2; }
Value log10_parts(Value x) { return log(x) / std::numbers::ln10; }
Value erfc_parts(Value x) { return 1 - erf(x); }
Value hypot_parts(Value a, Value b) { return sqrt(a * a + b * b); }

Value log2(Value x) { return call(kLog2, {to_float(x)}); }
Value log10(Value x) { return call(kLog10, {to_float(x)}); }
Value erfinv(Value x) { return call(kErfinv, {to_float(x)}); }
Value exp2(Value x) { return call(kExp2, {to_float(x)}); }

Value tan(Value x) { return sin(x) / cos(x); }
Value other_leg(Value x) { return sqrt((1 - x) * (1 + x)); }
Value asin(Value x) { return atan2(x, other_leg(to_float(x))); }
Value acos(Value x) { return atan2(other_leg(to_float(x)), x); }
Value atan(Value x) { return atan2(x, 1); }
Value deg2rad(Value x) { return to_float(x) * (pi / 180); }
Value rad2deg(Value x) { return to_float(x) * (180 / pi); }

Value sinc(Value x) {
  const Value angle = where(x == 0, 1, to_float(x) * pi);
  return where(x == 0, 1, sin(angle) / angle);
}

// Halving the exponent keeps it from overflowing before the result does.
Value cosh(Value x) {
  const Value root = exp(to_float(x) * 0.5);
  return root * 0.5 * root + 0.5 / root / root;
}

Value sinh(Value x) { return tanh(x) * cosh(x); }

// From here on, asinh(x) and acosh(x) are log(2 x), and squaring x might overflow.
constexpr double kFarFromOne = 1e8;

Value asinh(Value x) {
  x = to_float(x);
  const Value negative = signbit(x);
  const Value size = where(negative, -x, x);
  const Value far = size >= kFarFromOne;
  const Value near = where(far, 0, size);
  const Value y = log1p(where(far, size, near + near * near / (1 + sqrt(1 + near * near))));
  const Value whole = where(far, y + ln2, y);
  return where(negative, -whole, whole);
}

Value acosh(Value x) {
  x = to_float(x);
  return where(x >= kFarFromOne, log(x) + ln2, log1p(x - 1 + sqrt(x - 1) * sqrt(x + 1)));
}

Value atanh(Value x) { return (log1p(x) - log1p(-to_float(x))) * 0.5; }

Value logit(Value x, Maybe<double> eps) {
  x = to_float(x);
  if (eps && *eps >= 0) {
    const Value low = rounded(scalar(*eps, x.dtype()));
    const Value high = rounded(1 - low);
    x = where(x < low, low, where(x > high, high, x));
  }
  return log(x / (1 - x));
}

// The logarithm of a sum of powers, to the base whose natural logarithm is `scale`.
Value log_of_sum(Value a, Value b, double scale) {
  promote_to_floats(a, b);
  const Value high = where(a >= b, a, b);
  const Value low = where(a >= b, b, a);
  const Value gap = where(isinf(a) & (a == b), 0, low - high);
  return high + (scale == 1 ? log1p(exp(gap)) : log1p(exp(gap * scale)) / scale);
}

Value logaddexp2(Value a, Value b) { return log_of_sum(a, b, ln2); }

}  // namespace

extern constexpr Operator kAtan2 =
    def<"taper::atan2(Tensor y, Tensor x) -> Tensor", binary_type>(Role::kPointwise);
extern constexpr Operator kErfinv = def<"taper::erfinv(Tensor x) -> Tensor", unary_type>(Role::kPointwise);
extern constexpr Operator kErfc = def<"taper::erfc(Tensor x) -> Tensor", erfc_parts>(Role::kPointwise);
extern constexpr Operator kLog2 = def<"taper::log2(Tensor x) -> Tensor", log2_parts>(Role::kPointwise);
extern constexpr Operator kLog10 = def<"taper::log10(Tensor x) -> Tensor", log10_parts>(Role::kPointwise);
extern constexpr Operator kHypot =
    def<"taper::hypot(Tensor a, Tensor b) -> Tensor", hypot_parts>(Role::kPointwise);

Value atan2(Value y, Value x) { return pointwise(kAtan2, float_type(result_type({y, x})), {y, x}); }
Value hypot(Value a, Value b) { return pointwise(kHypot, float_type(result_type({a, b})), {a, b}); }
Value erfc(Value x) { return call(kErfc, {to_float(x)}); }
Value logaddexp(Value a, Value b) { return log_of_sum(a, b, 1); }

Value xlogy(Value x, Value y) {
  promote_to_floats(x, y);
  // Where the logarithm is finite the product stands, because it has a gradient even at x = 0.
  const Value product = x * log(where((x == 0) & ((y <= 0) | isinf(y)), 1, y));
  return where(x == 0, product + 0, product);
}

extern constexpr Operator kAtenTan = def<"aten::tan(Tensor self) -> Tensor", tan>();
extern constexpr Operator kAtenAsin = def<"aten::asin(Tensor self) -> Tensor", asin>();
extern constexpr Operator kAtenAcos = def<"aten::acos(Tensor self) -> Tensor", acos>();
extern constexpr Operator kAtenAtan = def<"aten::atan(Tensor self) -> Tensor", atan>();
extern constexpr Operator kAtenAtan2 = def<"aten::atan2(Tensor self, Tensor other) -> Tensor", atan2>();
extern constexpr Operator kAtenSinc = def<"aten::sinc(Tensor self) -> Tensor", sinc>();
extern constexpr Operator kAtenDeg2rad = def<"aten::deg2rad(Tensor self) -> Tensor", deg2rad>();
extern constexpr Operator kAtenRad2deg = def<"aten::rad2deg(Tensor self) -> Tensor", rad2deg>();
extern constexpr Operator kAtenHypot = def<"aten::hypot(Tensor self, Tensor other) -> Tensor", hypot>();
extern constexpr Operator kAtenSinh = def<"aten::sinh(Tensor self) -> Tensor", sinh>();
extern constexpr Operator kAtenCosh = def<"aten::cosh(Tensor self) -> Tensor", cosh>();
extern constexpr Operator kAtenAsinh = def<"aten::asinh(Tensor self) -> Tensor", asinh>();
extern constexpr Operator kAtenAcosh = def<"aten::acosh(Tensor self) -> Tensor", acosh>();
extern constexpr Operator kAtenAtanh = def<"aten::atanh(Tensor self) -> Tensor", atanh>();
extern constexpr Operator kAtenExp2 = def<"aten::exp2(Tensor self) -> Tensor", exp2>();
extern constexpr Operator kAtenLog2 = def<"aten::log2(Tensor self) -> Tensor", log2>();
extern constexpr Operator kAtenLog10 = def<"aten::log10(Tensor self) -> Tensor", log10>();
extern constexpr Operator kAtenLogit = def<"aten::logit(Tensor self, float? eps=None) -> Tensor", logit>();
extern constexpr Operator kAtenXlogy =
    def<"aten::xlogy.Tensor(Tensor self, Tensor other) -> Tensor", xlogy>();
extern constexpr Operator kAtenLogaddexp =
    def<"aten::logaddexp(Tensor self, Tensor other) -> Tensor", logaddexp>();
extern constexpr Operator kAtenLogaddexp2 =
    def<"aten::logaddexp2(Tensor self, Tensor other) -> Tensor", logaddexp2>();
extern constexpr Operator kAtenErfc = def<"aten::erfc(Tensor self) -> Tensor", erfc>();
extern constexpr Operator kAtenErfinv = def<"aten::erfinv(Tensor self) -> Tensor", erfinv>();

// Other names for the above.
extern constexpr Operator kAtenArcsin = def<"aten::arcsin(Tensor self) -> Tensor", asin>();
extern constexpr Operator kAtenArccos = def<"aten::arccos(Tensor self) -> Tensor", acos>();
extern constexpr Operator kAtenArctan = def<"aten::arctan(Tensor self) -> Tensor", atan>();
extern constexpr Operator kAtenArctan2 = def<"aten::arctan2(Tensor self, Tensor other) -> Tensor", atan2>();
extern constexpr Operator kAtenArcsinh = def<"aten::arcsinh(Tensor self) -> Tensor", asinh>();
extern constexpr Operator kAtenArccosh = def<"aten::arccosh(Tensor self) -> Tensor", acosh>();
extern constexpr Operator kAtenArctanh = def<"aten::arctanh(Tensor self) -> Tensor", atanh>();
extern constexpr Operator kAtenSpecialSinc = def<"aten::special_sinc(Tensor self) -> Tensor", sinc>();
extern constexpr Operator kAtenSpecialExp2 = def<"aten::special_exp2(Tensor self) -> Tensor", exp2>();
extern constexpr Operator kAtenSpecialLogit =
    def<"aten::special_logit(Tensor self, float? eps=None) -> Tensor", logit>();
extern constexpr Operator kAtenSpecialXlogy =
    def<"aten::special_xlogy(Tensor self, Tensor other) -> Tensor", xlogy>();
extern constexpr Operator kAtenSpecialErfc = def<"aten::special_erfc(Tensor self) -> Tensor", erfc>();
extern constexpr Operator kAtenSpecialErfinv = def<"aten::special_erfinv(Tensor self) -> Tensor", erfinv>();

}  // namespace taper
