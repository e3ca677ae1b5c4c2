// ATen's comparisons, logic, bit operations and selection. The .Scalar and in-place forms follow by rule.
#include "ops/elementwise/logic.h"

#include "ops/ops.h"

namespace taper {
namespace {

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

Value shifted(const Operator& op, Value x, Value distance) {
  const DType dtype = result_type({x, distance});
  if (!is_integer(dtype)) fail("only integers can be shifted, not {}", dtype);
  return pointwise(op, dtype, {x, distance});
}

Value shift_left(Value x, Value distance) { return shifted(kShiftLeft, x, distance); }
Value shift_right(Value x, Value distance) { return shifted(kShiftRight, x, distance); }

Value never(Value x) { return full(x.shape(), false, DType::kBool); }
Value isposinf(Value x) { return is_float(x.dtype()) ? x == INFINITY : never(x); }
Value isneginf(Value x) { return is_float(x.dtype()) ? x == -INFINITY : never(x); }

Value isclose(Value a, Value b, double rtol, double atol, bool equal_nan) {
  require_same_dtype(a, b);
  if (rtol < 0 || atol < 0) fail("rtol and atol must not be negative");
  const Value error = abs(rounded(to_float(a) - to_float(b)));
  const Value allowed = rounded(abs(rounded(to_float(b) * rtol)) + atol);
  const Value close = (a == b) | (isfinite(error) & (error <= allowed));
  return equal_nan ? close | (isnan(a) & isnan(b)) : close;
}

}  // namespace

extern constexpr Operator kShiftLeft =
    def<"taper::shift_left(Tensor x, Tensor distance) -> Tensor", binary_type>(Role::kPointwise);
extern constexpr Operator kShiftRight =
    def<"taper::shift_right(Tensor x, Tensor distance) -> Tensor", binary_type>(Role::kPointwise);

Value isinf(Value x) { return is_float(x.dtype()) ? abs(x) == INFINITY : never(x); }
Value isfinite(Value x) {
  return is_float(x.dtype()) ? abs(x) < INFINITY : full(x.shape(), true, DType::kBool);
}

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
extern constexpr Operator kAtenBitwiseLeftShift =
    def<"aten::bitwise_left_shift.Tensor(Tensor self, Tensor other) -> Tensor", shift_left>();
extern constexpr Operator kAtenBitwiseRightShift =
    def<"aten::bitwise_right_shift.Tensor(Tensor self, Tensor other) -> Tensor", shift_right>();
extern constexpr Operator kAtenIsinf = def<"aten::isinf(Tensor self) -> Tensor", isinf>();
extern constexpr Operator kAtenIsposinf = def<"aten::isposinf(Tensor self) -> Tensor", isposinf>();
extern constexpr Operator kAtenIsneginf = def<"aten::isneginf(Tensor self) -> Tensor", isneginf>();
extern constexpr Operator kAtenIsfinite = def<"aten::isfinite(Tensor self) -> Tensor", isfinite>();
extern constexpr Operator kAtenIsclose =
    def<"aten::isclose(Tensor self, Tensor other, float rtol=1e-05, float atol=1e-08, bool equal_nan=False) "
        "-> Tensor",
        isclose>();

// Other names for the above.
extern constexpr Operator kAtenNotEqual =
    def<"aten::not_equal.Tensor(Tensor self, Tensor other) -> Tensor", not_equal>();
extern constexpr Operator kAtenLess = def<"aten::less.Tensor(Tensor self, Tensor other) -> Tensor", less>();
extern constexpr Operator kAtenLessEqual =
    def<"aten::less_equal.Tensor(Tensor self, Tensor other) -> Tensor", less_equal>();
extern constexpr Operator kAtenGreater =
    def<"aten::greater.Tensor(Tensor self, Tensor other) -> Tensor", greater>();
extern constexpr Operator kAtenGreaterEqual =
    def<"aten::greater_equal.Tensor(Tensor self, Tensor other) -> Tensor", greater_equal>();
extern constexpr Operator kAtenShiftLeftOperator =
    def<"aten::__lshift__.Tensor(Tensor self, Tensor other) -> Tensor", shift_left>();
extern constexpr Operator kAtenShiftRightOperator =
    def<"aten::__rshift__.Tensor(Tensor self, Tensor other) -> Tensor", shift_right>();

}  // namespace taper
