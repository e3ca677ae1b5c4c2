#include "ops/elementwise/pointwise.h"

#include "graph/rules.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/shortcuts.h"
#include "ops/ops.h"

namespace taper {

TensorType unary_type(Value x) { return x.type(); }

TensorType binary_type(Value a, Value b) {
  require_same_dtype(a, b);
  require_same_shape(a.shape(), b.shape());
  return a.type();
}

namespace {

TensorType comparison_type(Value a, Value b) { return {DType::kBool, binary_type(a, b).shape}; }

TensorType magnitude_type(Value x) { return {real_type(x.dtype()), x.shape()}; }

TensorType where_type(Value a, Value b, Value condition) {
  if (condition.dtype() != DType::kBool) fail("the condition must be bool, not {}", condition.dtype());
  require_same_shape(a.shape(), condition.shape());
  return binary_type(a, b);
}

Value promoted(const Operator& op, Value a, Value b) { return pointwise(op, result_type({a, b}), {a, b}); }

// On bools, arithmetic and bitwise operators are logical ones.
Value promoted(const Operator& op, const Operator& on_bools, Value a, Value b) {
  return promoted(result_type({a, b}) == DType::kBool ? on_bools : op, a, b);
}

Value comparison(const Operator& op, Value a, Value b) {
  DType dtype = result_type({a, b});
  if (dtype == DType::kBool && &op != &kEqual) dtype = DType::kInt64;
  return pointwise(op, dtype, {held_as(a, dtype), held_as(b, dtype)});
}

Value of_floats(const Operator& op, Value x) { return call(op, {to_float(x)}); }

Value on_floats_only(const Operator& op, Value x) { return is_float(x.dtype()) ? call(op, {x}) : x; }

}  // namespace

extern constexpr Operator kAdd =
    def<"taper::add(Tensor a, Tensor b) -> Tensor", binary_type>(Role::kPointwise);
extern constexpr Linearity kAddLinearity = linear_in(kAdd, {0, 1});
extern constexpr Operator kSub =
    def<"taper::sub(Tensor a, Tensor b) -> Tensor", binary_type>(Role::kPointwise);
extern constexpr Linearity kSubLinearity = linear_in(kSub, {0, 1});
extern constexpr Operator kMul =
    def<"taper::mul(Tensor a, Tensor b) -> Tensor", binary_type>(Role::kPointwise);
extern constexpr Operator kDiv =
    def<"taper::div(Tensor a, Tensor b) -> Tensor", binary_type>(Role::kPointwise);
extern constexpr Operator kTruncDiv =
    def<"taper::trunc_div(Tensor a, Tensor b) -> Tensor", binary_type>(Role::kPointwise);
extern constexpr Operator kFmod =
    jumping(def<"taper::fmod(Tensor a, Tensor b) -> Tensor", binary_type>(Role::kPointwise));
extern constexpr Operator kPow =
    def<"taper::pow(Tensor a, Tensor b) -> Tensor", binary_type>(Role::kPointwise);
extern constexpr Operator kMaximum =
    def<"taper::maximum(Tensor a, Tensor b) -> Tensor", binary_type>(Role::kPointwise);
extern constexpr Operator kMinimum =
    def<"taper::minimum(Tensor a, Tensor b) -> Tensor", binary_type>(Role::kPointwise);
extern constexpr Operator kBitAnd =
    def<"taper::bit_and(Tensor a, Tensor b) -> Tensor", binary_type>(Role::kPointwise);
extern constexpr Operator kEqual =
    def<"taper::equal(Tensor a, Tensor b) -> Tensor", comparison_type>(Role::kPointwise);
extern constexpr Operator kLess =
    def<"taper::less(Tensor a, Tensor b) -> Tensor", comparison_type>(Role::kPointwise);
extern constexpr Operator kLessEqual =
    def<"taper::less_equal(Tensor a, Tensor b) -> Tensor", comparison_type>(Role::kPointwise);
extern constexpr Operator kWhere =
    def<"taper::where(Tensor a, Tensor b, Tensor condition) -> Tensor", where_type>(Role::kPointwise);
extern constexpr Linearity kWhereLinearity = linear_in(kWhere, {0, 1});
extern constexpr Operator kNeg = def<"taper::neg(Tensor x) -> Tensor", unary_type>(Role::kPointwise);
extern constexpr Linearity kNegLinearity = linear_in(kNeg, {0});
extern constexpr Operator kAbs = def<"taper::abs(Tensor x) -> Tensor", magnitude_type>(Role::kPointwise);
extern constexpr Operator kFloor =
    jumping(def<"taper::floor(Tensor x) -> Tensor", unary_type>(Role::kPointwise));
extern constexpr Operator kRound =
    jumping(def<"taper::round(Tensor x) -> Tensor", unary_type>(Role::kPointwise));
extern constexpr Operator kSqrt = def<"taper::sqrt(Tensor x) -> Tensor", unary_type>(Role::kPointwise);
extern constexpr Operator kExp = def<"taper::exp(Tensor x) -> Tensor", unary_type>(Role::kPointwise);
extern constexpr Operator kExpm1 = def<"taper::expm1(Tensor x) -> Tensor", unary_type>(Role::kPointwise);
extern constexpr Operator kLog = def<"taper::log(Tensor x) -> Tensor", unary_type>(Role::kPointwise);
extern constexpr Operator kLog1p = def<"taper::log1p(Tensor x) -> Tensor", unary_type>(Role::kPointwise);
extern constexpr Operator kSin = def<"taper::sin(Tensor x) -> Tensor", unary_type>(Role::kPointwise);
extern constexpr Operator kCos = def<"taper::cos(Tensor x) -> Tensor", unary_type>(Role::kPointwise);
extern constexpr Operator kTanh = def<"taper::tanh(Tensor x) -> Tensor", unary_type>(Role::kPointwise);
extern constexpr Operator kErf = def<"taper::erf(Tensor x) -> Tensor", unary_type>(Role::kPointwise);

Value pointwise(const Operator& op, DType dtype, std::initializer_list<Value> operands) {
  Shape shape;
  for (const Value x : operands) shape = broadcast_shapes(shape, x.shape());
  std::array<Arg, 3> args;
  std::ranges::transform(operands, args.begin(),
                         [&](Value x) { return broadcast_to(cast(x, dtype), shape); });
  return call_boxed(op, std::span(args).first(operands.size())).tensor();
}

Value operator+(Value a, Value b) { return promoted(kAdd, kMaximum, a, b); }
Value operator*(Value a, Value b) { return promoted(kMul, kMinimum, a, b); }
Value operator/(Value a, Value b) { return pointwise(kDiv, float_type(result_type({a, b})), {a, b}); }

Value operator-(Value a, Value b) {
  if (result_type({a, b}) == DType::kBool) fail("bools cannot be subtracted");
  return promoted(kSub, a, b);
}

Value operator-(Value x) {
  if (x.dtype() == DType::kBool) fail("bools cannot be negated");
  return call(kNeg, {x});
}

Value trunc_div(Value a, Value b) {
  if (!is_float(result_type({a, b}))) return promoted(kTruncDiv, a, b);
  // PyTorch rounds a half-precision quotient first, unless it divides by a single number.
  return trunc(known(b.numel() == 1) ? a / b : rounded(a / b));
}

Value fmod(Value a, Value b) {
  const DType dtype = result_type({a, b});
  return pointwise(kFmod, dtype, {held_as(a, dtype), held_as(b, dtype)});
}

Value pow(Value base, Value exponent) {
  const DType dtype = result_type({base, exponent});
  if (exponent->weak) {
    // The exponents that PyTorch itself turns into cheaper operations.
    const Scalar power = exponent.node().args[0].number();
    const Value x = cast(base, dtype);
    if (!is_float(dtype)) require(power >= 0, "integers cannot be raised to the negative power {}", power);
    if (power.is(1)) return x;
    if (power.is(2)) return x * x;
    if (power.is(3)) return x * x * x;
    if (power.is(0.5)) return sqrt(x);
    if (power.is(-0.5)) return rsqrt(x);
    if (power.is(-1)) return 1 / x;
    if (power.is(-2)) return 1 / (x * x);
  }
  return pointwise(kPow, dtype, {held_as(base, dtype), held_as(exponent, dtype)});
}

Value maximum(Value a, Value b) { return promoted(kMaximum, a, b); }
Value minimum(Value a, Value b) { return promoted(kMinimum, a, b); }
Value clamp(Value x, Value low, Value high) { return minimum(maximum(x, low), high); }
Value abs(Value x) { return call(kAbs, {x}); }

Value operator==(Value a, Value b) { return comparison(kEqual, a, b); }
Value operator!=(Value a, Value b) { return !(a == b); }
Value operator<(Value a, Value b) { return comparison(kLess, a, b); }
Value operator<=(Value a, Value b) { return comparison(kLessEqual, a, b); }
Value operator>(Value a, Value b) { return b < a; }
Value operator>=(Value a, Value b) { return b <= a; }
Value isnan(Value x) {
  return is_float(x.dtype()) ? !call(kEqual, {x, x}) : full(x.shape(), false, DType::kBool);
}

Value where(Value condition, Value a, Value b) {
  const DType dtype = result_type({a, b});
  const Shape shape = broadcast_shapes(condition.shape(), broadcast_shapes(a.shape(), b.shape()));
  return call(kWhere, {broadcast_to(cast(a, dtype), shape), broadcast_to(cast(b, dtype), shape),
                       broadcast_to(condition, shape)});
}

Value operator!(Value x) { return pointwise(kEqual, x.dtype(), {x, 0}); }

Value operator&(Value a, Value b) {
  if (is_float(result_type({a, b}))) fail("bitwise operators take integers and bools");
  return promoted(kBitAnd, kMinimum, a, b);
}

Value operator|(Value a, Value b) { return promoted(kBitOr, kMaximum, a, b); }
Value operator^(Value a, Value b) {
  return result_type({a, b}) == DType::kBool ? a != b : promoted(kBitXor, a, b);
}

Value floor(Value x) { return on_floats_only(kFloor, x); }
Value round(Value x) { return on_floats_only(kRound, x); }
Value ceil(Value x) { return is_float(x.dtype()) ? -floor(-x) : x; }
Value trunc(Value x) { return on_floats_only(kTrunc, x); }

Value rsqrt(Value x) { return 1 / sqrt(x); }
Value sqrt(Value x) { return of_floats(kSqrt, x); }
Value exp(Value x) { return of_floats(kExp, x); }
Value expm1(Value x) { return of_floats(kExpm1, x); }
Value log(Value x) { return of_floats(kLog, x); }
Value log1p(Value x) { return of_floats(kLog1p, x); }
Value sin(Value x) { return of_floats(kSin, x); }
Value cos(Value x) { return of_floats(kCos, x); }
Value tanh(Value x) { return of_floats(kTanh, x); }
Value erf(Value x) { return of_floats(kErf, x); }

}  // namespace taper
