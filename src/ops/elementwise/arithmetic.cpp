// ATen's elementwise arithmetic. The .Scalar and in-place forms follow by rule.
#include "ops/elementwise/arithmetic.h"

#include <cmath>

#include "ops/elementwise/shortcuts.h"
#include "ops/ops.h"

namespace taper {
namespace {

// `b` times `alpha`, in the dtype that `a` and `b` promote to.
Value scaled_term(Value a, Value b, Scalar alpha) {
  if (alpha.is(1)) return b;
  const DType dtype = result_type({a, b});
  if (!is_float(dtype) && alpha.category() == Category::kFloat)
    fail("alpha must be an integer for {}", dtype);
  return cast(b, dtype) * scalar(alpha, dtype);
}

// Integers wrap alike whether a number wraps first or not.
std::array<Value, 2> terms_of_sum(Value a, Value b, Scalar alpha) {
  const DType dtype = result_type({a, b});
  if (!is_float(dtype)) return {a, scaled_term(a, b, alpha)};
  return {held_as(a, dtype), scaled_term(a, held_as(b, dtype), alpha)};
}

Value add(Value a, Value b, Scalar alpha) {
  const auto [first, second] = terms_of_sum(a, b, alpha);
  return first + second;
}

Value sub(Value a, Value b, Scalar alpha) {
  const auto [first, second] = terms_of_sum(a, b, alpha);
  return first - second;
}

Value rsub(Value a, Value b, Scalar alpha) { return sub(b, a, alpha); }

// Beside uint8, -1 is 255. That matters to all but sums and products.
Value as_operand_of(Value other, Value x) {
  const DType dtype = result_type({other, x});
  return is_float(dtype) ? x : held_as(x, dtype);
}

// PyTorch does not round a single factor or divisor to half precision.
Value scaled_by(Value (*operation)(Value, Value), Value a, Value b) {
  const DType dtype = result_type({a, b});
  const DType wide = compute_type(dtype);
  if (b->weak || b.dtype() == dtype || !is_float(dtype) || wide == dtype || !decided_true(b.numel() == 1))
    return operation(a, b);
  return cast(operation(cast(cast(a, dtype), wide), cast(b, wide)), dtype);
}

Value mul(Value a, Value b) { return scaled_by(operator*, a, b); }
Value true_div(Value a, Value b) { return scaled_by(operator/, a, b); }
Value floor_divide(Value a, Value b) {
  return scaled_by(floor_div, as_operand_of(b, a), as_operand_of(a, b));
}
Value neg(Value x) { return -x; }
Value reciprocal(Value x) { return 1 / x; }
Value square(Value x) { return pow(x, 2); }

Value div_with_mode(Value a, Value b, Maybe<std::string_view> mode) {
  if (!mode) return true_div(a, b);
  if (*mode != "trunc" && *mode != "floor") fail("'{}' is not a rounding mode", *mode);
  return scaled_by(*mode == "trunc" ? trunc_div : floor_div, as_operand_of(b, a), as_operand_of(a, b));
}

// Whether a remainder that was rounded towards zero lies on the wrong side of it.
Value needs_flooring(Value rest, Value divisor) { return (rest != 0) & ((rest < 0) ^ (divisor < 0)); }

Value clamp_optional(Value x, Maybe<Value> low, Maybe<Value> high) {
  if (!low && !high) fail("clamp needs min or max");
  x = cast(x, result_type({x, low.value_or(x), high.value_or(x)}));
  if (low) x = maximum(x, as_operand_of(x, *low));
  return high ? minimum(x, as_operand_of(x, *high)) : x;
}

Value clamp_min(Value x, Value low) { return clamp_optional(x, low, {}); }
Value clamp_max(Value x, Value high) { return clamp_optional(x, {}, high); }

Value positive(Value x) { return x; }
Value frac(Value x) { return x - trunc(x); }
Value heaviside(Value x, Value at_zero) { return where(x == 0, at_zero, cast(x > 0, x.dtype())); }
Value float_power(Value base, Value exponent) {
  return pow(cast(base, DType::kFloat64), cast(exponent, DType::kFloat64));
}

// A NaN loses.
Value fmax(Value a, Value b) {
  return is_float(result_type({a, b})) ? where((a >= b) | isnan(b), a, b) : maximum(a, b);
}
Value fmin(Value a, Value b) {
  return is_float(result_type({a, b})) ? where((a <= b) | isnan(b), a, b) : minimum(a, b);
}

Value addcmul(Value x, Value a, Value b, Scalar factor) {
  const DType dtype = result_type({x, a, b});
  return cast(x, dtype) + scalar(factor, dtype) * cast(a, dtype) * cast(b, dtype);
}

Value addcdiv(Value x, Value a, Value b, Scalar factor) {
  const DType dtype = result_type({x, a, b});
  return cast(x, dtype) + scalar(factor, dtype) * cast(a, dtype) / cast(b, dtype);
}

Value round_to_decimals(Value x, int64_t decimals) {
  if (decimals == 0) return round(x);
  require_float(x);
  const double scale = std::pow(10, std::fabs(decimals));
  return decimals > 0 ? round(x * scale) / scale : round(x / scale) * scale;
}

Value gcd(Value a, Value b) {
  const DType dtype = result_type({a, b});
  if (!is_integer(dtype)) fail("only integers have common divisors, not {}", dtype);
  return pointwise(kGcd, dtype, {a, b});
}

Value lcm(Value a, Value b) {
  const Value divisor = gcd(a, b);
  const Value multiple = trunc_div(a, where(divisor == 0, 1, divisor)) * b;
  // As in C++, narrower integers are widened for the product, but int32 wraps before it loses its sign.
  return abs(multiple.dtype() == DType::kInt32 ? rounded(multiple) : multiple);
}

}  // namespace

extern constexpr Operator kGcd =
    def<"taper::gcd(Tensor a, Tensor b) -> Tensor", binary_type>(Role::kPointwise);

DType promote_together(Value& a, Value& b) {
  const DType dtype = result_type({a, b});
  a = cast(a, dtype);
  b = cast(b, dtype);
  return dtype;
}

Value held_as(Value x, DType dtype) {
  return x->weak && dtype != compute_type(dtype) ? rounded(cast(x, dtype)) : x;
}

Value sign(Value x) { return x.dtype() == DType::kBool ? x : call(kSign, {x}); }

Value lerp(Value start, Value end, Value weight) {
  return pointwise(kLerp, result_type({start, end}), {start, end, weight});
}

Value remainder(Value a, Value b) {
  const Value rest = fmod(a, b);
  if (rest.dtype() == DType::kUInt8) return rest;
  b = rest.node().operand(1);  // as fmod has cast and rounded it
  return where(needs_flooring(rest, b), rest + b, rest);
}

Value floor_div(Value a, Value b) {
  const DType dtype = promote_together(a, b);
  if (dtype == DType::kUInt8) return trunc_div(a, b);
  const Value rest = is_float(dtype) ? fmod(a, b) : a - trunc_div(a, b) * b;
  const Value step = cast(needs_flooring(rest, b), dtype);
  if (!is_float(dtype)) return trunc_div(a, b) - step;
  // Dividing what is left after the remainder is exact but for one rounding, which floor(a / b) is not.
  const Value quotient = round((a - rest) / b - step);
  return where(b == 0, a / b, where(quotient == 0, a / b * 0, quotient));
}

extern constexpr Operator kAtenAdd =
    def<"aten::add.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor", add>();
extern constexpr Operator kAtenSub =
    def<"aten::sub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor", sub>();
extern constexpr Operator kAtenRsub =
    def<"aten::rsub.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor", rsub>();
extern constexpr Operator kAtenMul = def<"aten::mul.Tensor(Tensor self, Tensor other) -> Tensor", mul>();
extern constexpr Operator kAtenDiv = def<"aten::div.Tensor(Tensor self, Tensor other) -> Tensor", true_div>();
extern constexpr Operator kAtenDivMode =
    def<"aten::div.Tensor_mode(Tensor self, Tensor other, *, str? rounding_mode) -> Tensor", div_with_mode>();
extern constexpr Operator kAtenFloorDivide =
    def<"aten::floor_divide(Tensor self, Tensor other) -> Tensor", floor_divide>();
extern constexpr Operator kAtenFmod = def<"aten::fmod.Tensor(Tensor self, Tensor other) -> Tensor", fmod>();
extern constexpr Operator kAtenRemainder =
    def<"aten::remainder.Tensor(Tensor self, Tensor other) -> Tensor", remainder>();
extern constexpr Operator kAtenPow =
    def<"aten::pow.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor", pow>();
extern constexpr Operator kAtenMaximum = def<"aten::maximum(Tensor self, Tensor other) -> Tensor", maximum>();
extern constexpr Operator kAtenMinimum = def<"aten::minimum(Tensor self, Tensor other) -> Tensor", minimum>();
extern constexpr Operator kAtenMaxOther =
    def<"aten::max.other(Tensor self, Tensor other) -> Tensor", maximum>();
extern constexpr Operator kAtenMinOther =
    def<"aten::min.other(Tensor self, Tensor other) -> Tensor", minimum>();
extern constexpr Operator kAtenClamp =
    def<"aten::clamp(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor", clamp_optional>();
extern constexpr Operator kAtenClampTensor =
    def<"aten::clamp.Tensor(Tensor self, Tensor? min=None, Tensor? max=None) -> Tensor", clamp_optional>();
extern constexpr Operator kAtenClampMin =
    def<"aten::clamp_min(Tensor self, Scalar min) -> Tensor", clamp_min>();
extern constexpr Operator kAtenClampMinTensor =
    def<"aten::clamp_min.Tensor(Tensor self, Tensor min) -> Tensor", maximum>();
extern constexpr Operator kAtenClampMax =
    def<"aten::clamp_max(Tensor self, Scalar max) -> Tensor", clamp_max>();
extern constexpr Operator kAtenClampMaxTensor =
    def<"aten::clamp_max.Tensor(Tensor self, Tensor max) -> Tensor", minimum>();
extern constexpr Operator kAtenNeg = def<"aten::neg(Tensor self) -> Tensor", neg>();
extern constexpr Operator kAtenAbs = def<"aten::abs(Tensor self) -> Tensor", abs>();
extern constexpr Operator kAtenReciprocal = def<"aten::reciprocal(Tensor self) -> Tensor", reciprocal>();
extern constexpr Operator kAtenSquare = def<"aten::square(Tensor self) -> Tensor", square>();
extern constexpr Operator kAtenFloor = def<"aten::floor(Tensor self) -> Tensor", floor>();
extern constexpr Operator kAtenCeil = def<"aten::ceil(Tensor self) -> Tensor", ceil>();
extern constexpr Operator kAtenTrunc = def<"aten::trunc(Tensor self) -> Tensor", trunc>();
extern constexpr Operator kAtenRound = def<"aten::round(Tensor self) -> Tensor", round>();
extern constexpr Operator kAtenSqrt = def<"aten::sqrt(Tensor self) -> Tensor", sqrt>();
extern constexpr Operator kAtenRsqrt = def<"aten::rsqrt(Tensor self) -> Tensor", rsqrt>();
extern constexpr Operator kAtenExp = def<"aten::exp(Tensor self) -> Tensor", exp>();
extern constexpr Operator kAtenExpm1 = def<"aten::expm1(Tensor self) -> Tensor", expm1>();
extern constexpr Operator kAtenLog = def<"aten::log(Tensor self) -> Tensor", log>();
extern constexpr Operator kAtenLog1p = def<"aten::log1p(Tensor self) -> Tensor", log1p>();
extern constexpr Operator kAtenSin = def<"aten::sin(Tensor self) -> Tensor", sin>();
extern constexpr Operator kAtenCos = def<"aten::cos(Tensor self) -> Tensor", cos>();
extern constexpr Operator kAtenTanh = def<"aten::tanh(Tensor self) -> Tensor", tanh>();
extern constexpr Operator kAtenErf = def<"aten::erf(Tensor self) -> Tensor", erf>();
extern constexpr Operator kAtenPositive = def<"aten::positive(Tensor(a) self) -> Tensor(a)", positive>();
extern constexpr Operator kAtenSign = def<"aten::sign(Tensor self) -> Tensor", sign>();
extern constexpr Operator kAtenSgn = def<"aten::sgn(Tensor self) -> Tensor", sign>();
extern constexpr Operator kAtenFrac = def<"aten::frac(Tensor self) -> Tensor", frac>();
extern constexpr Operator kAtenHeaviside =
    def<"aten::heaviside(Tensor self, Tensor values) -> Tensor", heaviside>();
extern constexpr Operator kAtenFloatPower =
    def<"aten::float_power.Tensor_Tensor(Tensor self, Tensor exponent) -> Tensor", float_power>();
extern constexpr Operator kAtenFmax = def<"aten::fmax(Tensor self, Tensor other) -> Tensor", fmax>();
extern constexpr Operator kAtenFmin = def<"aten::fmin(Tensor self, Tensor other) -> Tensor", fmin>();
extern constexpr Operator kAtenAddcmul =
    def<"aten::addcmul(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor", addcmul>();
extern constexpr Operator kAtenAddcdiv =
    def<"aten::addcdiv(Tensor self, Tensor tensor1, Tensor tensor2, *, Scalar value=1) -> Tensor", addcdiv>();
extern constexpr Operator kAtenLerp =
    def<"aten::lerp.Tensor(Tensor self, Tensor end, Tensor weight) -> Tensor", lerp>();
extern constexpr Operator kAtenRoundDecimals =
    def<"aten::round.decimals(Tensor self, *, int decimals) -> Tensor", round_to_decimals>();
extern constexpr Operator kAtenGcd = def<"aten::gcd(Tensor self, Tensor other) -> Tensor", gcd>();
extern constexpr Operator kAtenLcm = def<"aten::lcm(Tensor self, Tensor other) -> Tensor", lcm>();

// Other names for the above.
extern constexpr Operator kAtenSubtract =
    def<"aten::subtract.Tensor(Tensor self, Tensor other, *, Scalar alpha=1) -> Tensor", sub>();
extern constexpr Operator kAtenMultiply =
    def<"aten::multiply.Tensor(Tensor self, Tensor other) -> Tensor", mul>();
extern constexpr Operator kAtenDivide =
    def<"aten::divide.Tensor(Tensor self, Tensor other) -> Tensor", true_div>();
extern constexpr Operator kAtenDivideMode =
    def<"aten::divide.Tensor_mode(Tensor self, Tensor other, *, str? rounding_mode) -> Tensor",
        div_with_mode>();
extern constexpr Operator kAtenTrueDivide =
    def<"aten::true_divide.Tensor(Tensor self, Tensor other) -> Tensor", true_div>();
extern constexpr Operator kAtenNegative = def<"aten::negative(Tensor self) -> Tensor", neg>();
extern constexpr Operator kAtenAbsolute = def<"aten::absolute(Tensor self) -> Tensor", abs>();
extern constexpr Operator kAtenFix = def<"aten::fix(Tensor self) -> Tensor", trunc>();
extern constexpr Operator kAtenClip =
    def<"aten::clip(Tensor self, Scalar? min=None, Scalar? max=None) -> Tensor", clamp_optional>();
extern constexpr Operator kAtenClipTensor =
    def<"aten::clip.Tensor(Tensor self, Tensor? min=None, Tensor? max=None) -> Tensor", clamp_optional>();
extern constexpr Operator kAtenSpecialRound =
    def<"aten::special_round(Tensor self, *, int decimals=0) -> Tensor", round_to_decimals>();
extern constexpr Operator kAtenSpecialExpm1 = def<"aten::special_expm1(Tensor self) -> Tensor", expm1>();
extern constexpr Operator kAtenSpecialLog1p = def<"aten::special_log1p(Tensor self) -> Tensor", log1p>();
extern constexpr Operator kAtenSpecialErf = def<"aten::special_erf(Tensor self) -> Tensor", erf>();

}  // namespace taper
