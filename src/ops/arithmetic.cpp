// ATen's elementwise arithmetic, comparisons and logic. The .Scalar and in-place forms follow by rule.
#include "ops/arithmetic.h"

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

Value add(Value a, Value b, Scalar alpha) { return a + scaled_term(a, b, alpha); }
Value sub(Value a, Value b, Scalar alpha) { return a - scaled_term(a, b, alpha); }
Value rsub(Value a, Value b, Scalar alpha) { return sub(b, a, alpha); }
Value mul(Value a, Value b) { return a * b; }
Value true_div(Value a, Value b) { return a / b; }
Value neg(Value x) { return -x; }
Value reciprocal(Value x) { return 1 / x; }
Value square(Value x) { return pow(x, 2); }

Value div_with_mode(Value a, Value b, Maybe<std::string_view> mode) {
  if (!mode) return a / b;
  if (*mode != "trunc" && *mode != "floor") fail("'{}' is not a rounding mode", *mode);
  return *mode == "trunc" ? trunc_div(a, b) : floor_div(a, b);
}

// Whether a remainder that was rounded towards zero lies on the wrong side of it.
Value needs_flooring(Value rest, Value divisor) { return (rest != 0) & ((rest < 0) ^ (divisor < 0)); }

Value clamp_optional(Value x, Maybe<Value> low, Maybe<Value> high) {
  if (!low && !high) fail("clamp needs min or max");
  x = cast(x, result_type({x, low.value_or(x), high.value_or(x)}));
  if (low) x = maximum(x, *low);
  return high ? minimum(x, *high) : x;
}

Value equal(Value a, Value b) { return a == b; }
Value not_equal(Value a, Value b) { return a != b; }
Value less(Value a, Value b) { return a < b; }
Value less_equal(Value a, Value b) { return a <= b; }
Value greater(Value a, Value b) { return a > b; }
Value greater_equal(Value a, Value b) { return a >= b; }

Value bitwise_and(Value a, Value b) { return a & b; }
Value bitwise_or(Value a, Value b) { return a | b; }
Value bitwise_xor(Value a, Value b) { return a ^ b; }
Value bitwise_not(Value x) { return x.dtype() == DType::kBool ? !x : x ^ -1; }

Value logical_not(Value x) { return !x; }
Value logical_and(Value a, Value b) { return cast(a, DType::kBool) & cast(b, DType::kBool); }
Value logical_or(Value a, Value b) { return cast(a, DType::kBool) | cast(b, DType::kBool); }
Value logical_xor(Value a, Value b) { return cast(a, DType::kBool) ^ cast(b, DType::kBool); }

Value masked_fill(Value x, Value mask, Value fill) { return where(mask, cast(fill, x.dtype()), x); }

}  // namespace

Value remainder(Value a, Value b) {
  const Value rest = fmod(a, b);
  b = cast(b, rest.dtype());
  return where(needs_flooring(rest, b), rest + b, rest);
}

Value floor_div(Value a, Value b) {
  const DType dtype = result_type({a, b});
  a = cast(a, dtype);
  b = cast(b, dtype);
  const Value rest = fmod(a, b);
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
    def<"aten::floor_divide(Tensor self, Tensor other) -> Tensor", floor_div>();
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
    def<"aten::clamp_min(Tensor self, Scalar min) -> Tensor", maximum>();
extern constexpr Operator kAtenClampMinTensor =
    def<"aten::clamp_min.Tensor(Tensor self, Tensor min) -> Tensor", maximum>();
extern constexpr Operator kAtenClampMax =
    def<"aten::clamp_max(Tensor self, Scalar max) -> Tensor", minimum>();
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
extern constexpr Operator kAtenIsnan = def<"aten::isnan(Tensor self) -> Tensor", isnan>();
extern constexpr Operator kAtenEq = def<"aten::eq.Tensor(Tensor self, Tensor other) -> Tensor", equal>();
extern constexpr Operator kAtenNe = def<"aten::ne.Tensor(Tensor self, Tensor other) -> Tensor", not_equal>();
extern constexpr Operator kAtenLt = def<"aten::lt.Tensor(Tensor self, Tensor other) -> Tensor", less>();
extern constexpr Operator kAtenLe = def<"aten::le.Tensor(Tensor self, Tensor other) -> Tensor", less_equal>();
extern constexpr Operator kAtenGt = def<"aten::gt.Tensor(Tensor self, Tensor other) -> Tensor", greater>();
extern constexpr Operator kAtenGe =
    def<"aten::ge.Tensor(Tensor self, Tensor other) -> Tensor", greater_equal>();
extern constexpr Operator kAtenBitwiseAnd =
    def<"aten::bitwise_and.Tensor(Tensor self, Tensor other) -> Tensor", bitwise_and>();
extern constexpr Operator kAtenAndOperator =
    def<"aten::__and__.Tensor(Tensor self, Tensor other) -> Tensor", bitwise_and>();
extern constexpr Operator kAtenLogicalAnd =
    def<"aten::logical_and(Tensor self, Tensor other) -> Tensor", logical_and>();
extern constexpr Operator kAtenBitwiseOr =
    def<"aten::bitwise_or.Tensor(Tensor self, Tensor other) -> Tensor", bitwise_or>();
extern constexpr Operator kAtenOrOperator =
    def<"aten::__or__.Tensor(Tensor self, Tensor other) -> Tensor", bitwise_or>();
extern constexpr Operator kAtenLogicalOr =
    def<"aten::logical_or(Tensor self, Tensor other) -> Tensor", logical_or>();
extern constexpr Operator kAtenBitwiseXor =
    def<"aten::bitwise_xor.Tensor(Tensor self, Tensor other) -> Tensor", bitwise_xor>();
extern constexpr Operator kAtenXorOperator =
    def<"aten::__xor__.Tensor(Tensor self, Tensor other) -> Tensor", bitwise_xor>();
extern constexpr Operator kAtenLogicalXor =
    def<"aten::logical_xor(Tensor self, Tensor other) -> Tensor", logical_xor>();
extern constexpr Operator kAtenBitwiseNot = def<"aten::bitwise_not(Tensor self) -> Tensor", bitwise_not>();
extern constexpr Operator kAtenLogicalNot = def<"aten::logical_not(Tensor self) -> Tensor", logical_not>();
extern constexpr Operator kAtenWhere =
    def<"aten::where.self(Tensor condition, Tensor self, Tensor other) -> Tensor", where>();
extern constexpr Operator kAtenMaskedFill =
    def<"aten::masked_fill.Tensor(Tensor self, Tensor mask, Tensor value) -> Tensor", masked_fill>();

}  // namespace taper
