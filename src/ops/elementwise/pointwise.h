// The elementwise primitives, and the C++ operators that apply them with promotion and broadcasting.
#pragma once

#include <initializer_list>

#include "graph/entry.h"

namespace taper {

extern const Operator kAdd, kSub, kMul, kDiv, kTruncDiv, kFmod, kPow, kMaximum, kMinimum, kNeg, kAbs;
extern const Operator kEqual, kLess, kLessEqual, kWhere, kBitAnd;
extern const Operator kFloor, kRound, kSqrt, kExp, kExpm1, kLog, kLog1p, kSin, kCos, kTanh, kErf;

// Shape rules for elementwise primitives.
TensorType unary_type(Value x);
TensorType binary_type(Value a, Value b);

// Applies an elementwise primitive to operands cast to `dtype` and broadcast together.
Value pointwise(const Operator& op, DType dtype, std::initializer_list<Value> operands);

Value operator+(Value a, Value b);
Value operator-(Value a, Value b);
Value operator*(Value a, Value b);
Value operator/(Value a, Value b);  // true division
Value operator-(Value x);
Value trunc_div(Value a, Value b);  // an integer zero is an Error
Value fmod(Value a, Value b);
Value pow(Value base, Value exponent);
Value maximum(Value a, Value b);  // a NaN wins
Value minimum(Value a, Value b);
Value clamp(Value x, Value low, Value high);
Value abs(Value x);

Value operator==(Value a, Value b);
Value operator!=(Value a, Value b);
Value operator<(Value a, Value b);
Value operator<=(Value a, Value b);
Value operator>(Value a, Value b);
Value operator>=(Value a, Value b);
Value isnan(Value x);
Value where(Value condition, Value a, Value b);

Value operator!(Value x);  // logical
Value operator&(Value a, Value b);
Value operator|(Value a, Value b);
Value operator^(Value a, Value b);

// Integers pass through these unchanged.
Value floor(Value x);
Value ceil(Value x);
Value trunc(Value x);
Value round(Value x);

Value sqrt(Value x);
Value rsqrt(Value x);
Value exp(Value x);
Value expm1(Value x);
Value log(Value x);
Value log1p(Value x);
Value sin(Value x);
Value cos(Value x);
Value tanh(Value x);
Value erf(Value x);

}  // namespace taper
