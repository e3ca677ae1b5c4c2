// A Python number: a bool, an int or a float, which may depend on sizes or on data.
#pragma once

#include <bit>
#include <concepts>
#include <string>

#include "core/dtype.h"
#include "core/sizes/sym_int.h"

namespace taper {

class Scalar {
 public:
  template <std::integral T>
  Scalar(T value)
      : Scalar(std::same_as<T, bool> ? Category::kBool : Category::kInteger, true,
               static_cast<int64_t>(value)) {}
  Scalar(double value) : Scalar(Category::kFloat, true, std::bit_cast<int64_t>(value)) {}
  Scalar(SymInt value) : Scalar(Category::kInteger, value.is_constant(), value.bits()) {}
  Scalar(SymBool value) : Scalar(Category::kBool, value.as_int().is_constant(), value.as_int().bits()) {}

  // A constant's `bits` are its value, as in an Expr's row; otherwise they are a SymInt's.
  Scalar(Category category, bool constant, int64_t bits)
      : category_(category), constant_(constant), bits_(bits) {}

  Category category() const { return category_; }
  bool is_constant() const { return constant_; }
  int64_t bits() const { return bits_; }

  // Whether it is the constant `value`. Unlike ==, this assumes nothing.
  bool is(double value) const { return constant_ && real() == value; }

  // The value as a double, fixed as by SymInt::fixed if it is symbolic.
  double real() const;

  SymInt as_int() const;  // an Error for a float
  SymBool as_bool() const;

  // A SymInt that evaluates to this number's word.
  SymInt word() const;

 private:
  Category category_;
  bool constant_;
  int64_t bits_;
};

// Python's arithmetic. The unary ones ignore their second operand.
enum class ScalarOp : uint8_t {
  kAdd,
  kSub,
  kMul,
  kTrueDiv,
  kFloorDiv,
  kMod,
  kPow,
  kMin,
  kMax,
  kEqual,
  kNotEqual,
  kLess,
  kLessEqual,
  kGreater,
  kGreaterEqual,
  kAnd,  // these three are bitwise
  kOr,
  kXor,
  kShiftLeft,
  kShiftRight,
  kIdentity,
  kNeg,
  kAbs,
  kNot,
  kFloat,
  kFloor,
  kCeil,
  kTrunc,
  kRound,
  kSqrt,
  kWrap,  // an integer's low 64 bits
};

Scalar calculate(ScalarOp op, Scalar a, Scalar b = 0);

inline Scalar operator+(Scalar a, Scalar b) { return calculate(ScalarOp::kAdd, a, b); }
inline Scalar operator-(Scalar a, Scalar b) { return calculate(ScalarOp::kSub, a, b); }
inline Scalar operator*(Scalar a, Scalar b) { return calculate(ScalarOp::kMul, a, b); }
inline Scalar operator/(Scalar a, Scalar b) { return calculate(ScalarOp::kTrueDiv, a, b); }
inline Scalar operator-(Scalar a) { return calculate(ScalarOp::kNeg, a); }
inline SymBool operator==(Scalar a, Scalar b) { return calculate(ScalarOp::kEqual, a, b).as_bool(); }
inline SymBool operator!=(Scalar a, Scalar b) { return calculate(ScalarOp::kNotEqual, a, b).as_bool(); }
inline SymBool operator<(Scalar a, Scalar b) { return calculate(ScalarOp::kLess, a, b).as_bool(); }
inline SymBool operator<=(Scalar a, Scalar b) { return calculate(ScalarOp::kLessEqual, a, b).as_bool(); }
inline SymBool operator>(Scalar a, Scalar b) { return b < a; }
inline SymBool operator>=(Scalar a, Scalar b) { return b <= a; }

void append_text(std::string& out, Scalar number);

}  // namespace taper
