// Operators that know how a float is stored.
#include "ops/elementwise/float_parts.h"

#include <cmath>

#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/logic.h"
#include "ops/elementwise/shortcuts.h"
#include "ops/ops.h"

namespace taper {
namespace {

// As in std::numeric_limits, which lacks the half types.
struct FloatFormat {
  int digits;
  int max_exponent;

  int min_exponent() const { return 3 - max_exponent; }
  double max() const { return std::ldexp(1 - std::ldexp(1.0, -digits), max_exponent); }
};

FloatFormat float_format(DType dtype) {
  return {traits_of(dtype).digits, 1 << (traits_of(dtype).exponent_bits - 1)};
}

TensorType sign_bit_type(Value x) { return {DType::kBool, x.shape()}; }

TensorType exponent_type(Value x) {
  require_float(x);
  return {DType::kInt64, x.shape()};
}

Value power_of_two(Value exponent, DType dtype) { return call(kExp2, {cast(exponent, dtype)}); }

// In three factors, because the power itself may be out of range where the product is not.
Value times_power_of_two(Value x, Value exponent) {
  const DType wide = compute_type(x.dtype());
  const int limit = -3 * float_format(wide).min_exponent();
  exponent = clamp(cast(exponent, DType::kInt64), -limit, limit);
  const Value third = trunc_div(exponent, 3);
  const Value factor = power_of_two(third, wide);
  return cast(cast(x, wide) * factor * factor * power_of_two(exponent - third * 2, wide), x.dtype());
}

std::array<Value, 2> frexp(Value x) {
  const Value exponent = call(kExponent, {x});
  return {times_power_of_two(x, -exponent), cast(exponent, DType::kInt32)};
}

Value ldexp(Value x, Value exponent) {
  if (is_float(x.dtype()) && !is_float(exponent.dtype())) return times_power_of_two(x, exponent);
  const Value two = is_float(x.dtype()) && x.dtype() != DType::kFloat32 ? scalar(2, x.dtype()) : Value(2.0);
  return x * rounded(pow(two, exponent));
}

Value nextafter(Value from, Value to) {
  const DType dtype = promote_together(from, to);
  require_float(from);
  const FloatFormat format = float_format(dtype);
  const DType wide = compute_type(dtype);
  const Value size = abs(cast(from, wide));
  const Value outwards = (size == 0) | ((to < from) == (from < 0));
  // Below a power of two the gap is half as wide, and among the subnormals it stops shrinking.
  const Value inside = where(outwards, size, size * (1 - std::ldexp(1.0, -format.digits)));
  const Value exponent = call(kExponent, {maximum(inside, std::ldexp(0.5, format.min_exponent()))});
  const Value gap = power_of_two(exponent - format.digits, wide);
  const Value moved = where(isinf(size), format.max(), where(outwards, size + gap, size - gap));
  const Value next = copysign(cast(moved, dtype), where(size == 0, to, from));
  return where((from == to) | isnan(to), to, next);
}

Value nan_to_num(Value x, Maybe<double> nan, Maybe<double> high, Maybe<double> low) {
  if (!is_float(x.dtype())) return x;
  const double largest = float_format(x.dtype()).max();
  const Value bounded =
      where(x == INFINITY, high.value_or(largest), where(x == -INFINITY, low.value_or(-largest), x));
  return where(call(kEqual, {x, x}), bounded, nan.value_or(0));
}

}  // namespace

extern constexpr Operator kSignBit =
    def<"taper::sign_bit(Tensor x) -> Tensor", sign_bit_type>(Role::kPointwise);

// As frexp gives it: 0 for zeros, infinities and NaN.
extern constexpr Operator kExponent =
    def<"taper::exponent(Tensor x) -> Tensor", exponent_type>(Role::kPointwise);

Value signbit(Value x) { return is_float(x.dtype()) ? call(kSignBit, {x}) : x < 0; }

Value copysign(Value magnitude, Value sign) {
  return pointwise(kCopySign, float_type(result_type({magnitude, sign})), {magnitude, sign});
}

extern constexpr Operator kAtenSignbit = def<"aten::signbit(Tensor self) -> Tensor", signbit>();
extern constexpr Operator kAtenCopysign =
    def<"aten::copysign.Tensor(Tensor self, Tensor other) -> Tensor", copysign>();
extern constexpr Operator kAtenFrexp =
    def<"aten::frexp.Tensor(Tensor self) -> (Tensor mantissa, Tensor exponent)", frexp>();
extern constexpr Operator kAtenLdexp =
    def<"aten::ldexp.Tensor(Tensor self, Tensor other) -> Tensor", ldexp>();
extern constexpr Operator kAtenNextafter =
    def<"aten::nextafter(Tensor self, Tensor other) -> Tensor", nextafter>();
extern constexpr Operator kAtenNanToNum =
    def<"aten::nan_to_num(Tensor self, float? nan=None, float? posinf=None, float? neginf=None) -> Tensor",
        nan_to_num>();

}  // namespace taper
