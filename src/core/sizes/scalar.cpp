#include "core/sizes/scalar.h"

#include "core/fail.h"
#include "core/sizes/symbols.h"

namespace taper {
namespace {

bool is_real(Scalar number) { return number.category() == Category::kFloat; }

Scalar combine(ExprOp op, Scalar a, Scalar b = 0) {
  Category category = op >= ExprOp::kToReal ? Category::kFloat : Category::kInteger;
  if (op == ExprOp::kRealLess || op == ExprOp::kRealEqual) category = Category::kBool;
  if (a.is_constant() && b.is_constant()) {
    const int64_t word = compute(op, a.bits(), b.bits());
    if (category != Category::kInteger || !is_saturated(word)) return {category, true, word};
  }
  Symbols& symbols = Symbols::current();
  const SymInt row = op <= ExprOp::kMul ? symbols.intern_atom(op, a.word(), b.word())
                                        : symbols.intern(op, a.word(), b.word());
  return {category, row.is_constant(), row.bits()};
}

Scalar to_real(Scalar number) { return is_real(number) ? number : combine(ExprOp::kToReal, number); }

Scalar combine_reals(ExprOp op, Scalar a, Scalar b) { return combine(op, to_real(a), to_real(b)); }

Scalar to_whole(ExprOp op, Scalar number) { return is_real(number) ? combine(op, number) : number.as_int(); }

// An integer as a term of polynomials.
[[gnu::noinline]] SymInt as_term(Scalar number) {
  if (!number.is_constant() || is_coefficient(number.bits())) return number.as_int();
  return Symbols::current().intern_atom(ExprOp::kAdd, number.bits() / 2, number.bits() - number.bits() / 2);
}

Scalar common_bits(Scalar a, Scalar b) { return combine(ExprOp::kBitAnd, as_term(a), as_term(b)); }

// The operations that are defined through others.
Scalar derived(ScalarOp op, Scalar a, Scalar b) {
  const bool logical = a.category() == Category::kBool && b.category() == Category::kBool;
  switch (op) {
    case ScalarOp::kSub: return a + -b;
    case ScalarOp::kTrueDiv: return combine_reals(ExprOp::kRealDiv, a, b);
    case ScalarOp::kMod: return a - calculate(ScalarOp::kFloorDiv, a, b) * b;
    case ScalarOp::kNotEqual: return !(a == b);
    case ScalarOp::kGreater: return b < a;
    case ScalarOp::kGreaterEqual: return b <= a;
    case ScalarOp::kAnd: return logical ? Scalar(a.as_bool() & b.as_bool()) : common_bits(a, b);
    case ScalarOp::kOr: return logical ? Scalar(a.as_bool() | b.as_bool()) : a - common_bits(a, b) + b;
    case ScalarOp::kXor: return logical ? Scalar(a != b) : calculate(ScalarOp::kOr, a, b) - common_bits(a, b);
    case ScalarOp::kWrap: return combine(ExprOp::kWrap, a);
    case ScalarOp::kShiftLeft: return a * calculate(ScalarOp::kPow, 2, b);
    case ScalarOp::kShiftRight: return calculate(ScalarOp::kFloorDiv, a, calculate(ScalarOp::kPow, 2, b));
    case ScalarOp::kNeg: return a * -1;
    case ScalarOp::kAbs: return calculate(ScalarOp::kMax, a, -a);
    case ScalarOp::kNot: return !a.as_bool();
    case ScalarOp::kFloat: return to_real(a);
    case ScalarOp::kFloor: return to_whole(ExprOp::kFloor, a);
    case ScalarOp::kCeil: return -to_whole(ExprOp::kFloor, -a);
    case ScalarOp::kTrunc: return to_whole(ExprOp::kTrunc, a);
    case ScalarOp::kRound: return to_whole(ExprOp::kRound, a);
    case ScalarOp::kSqrt: return combine_reals(ExprOp::kRealPow, a, 0.5);
    default: return a;
  }
}

Scalar on_reals(ScalarOp op, Scalar a, Scalar b) {
  switch (op) {
    case ScalarOp::kAdd: return combine_reals(ExprOp::kRealAdd, a, b);
    case ScalarOp::kMul: return combine_reals(ExprOp::kRealMul, a, b);
    case ScalarOp::kFloorDiv: return to_real(combine(ExprOp::kFloor, a / b));
    case ScalarOp::kPow: return combine_reals(ExprOp::kRealPow, a, b);
    case ScalarOp::kMin: return combine_reals(ExprOp::kRealMin, a, b);
    case ScalarOp::kMax: return combine_reals(ExprOp::kRealMax, a, b);
    case ScalarOp::kEqual: return combine_reals(ExprOp::kRealEqual, a, b);
    case ScalarOp::kLess: return combine_reals(ExprOp::kRealLess, a, b);
    case ScalarOp::kLessEqual: return (a < b) | (a == b);
    default: return derived(op, a, b);
  }
}

Scalar integer_power(SymInt base, SymInt exponent) {
  if (known(exponent < 0)) return on_reals(ScalarOp::kPow, base, exponent);
  // A small power stays a polynomial, so that it equals the product of the same sizes.
  if (known(exponent <= kMaxRank) && exponent.is_constant() && !base.is_constant())
    return product(Shape::filled(exponent.bits(), base));
  return combine(ExprOp::kPow, base, exponent);
}

Scalar on_integers(ScalarOp op, Scalar a, Scalar b) {
  const bool constant = a.is_constant() && b.is_constant();
  if (constant && (op == ScalarOp::kAdd || op == ScalarOp::kMul))
    return combine(op == ScalarOp::kAdd ? ExprOp::kAdd : ExprOp::kMul, a, b);
  const bool plain = constant && std::min(a.bits(), b.bits()) >= -kMaxCoefficient;
  const SymInt x = plain ? a.as_int() : as_term(a);
  const SymInt y = plain ? b.as_int() : as_term(b);
  switch (op) {
    case ScalarOp::kAdd: return x + y;
    case ScalarOp::kMul: return x * y;
    case ScalarOp::kFloorDiv: return x / y;
    case ScalarOp::kPow: return integer_power(x, y);
    case ScalarOp::kMin: return symbolic_min(x, y);
    case ScalarOp::kMax: return symbolic_max(x, y);
    case ScalarOp::kEqual: return x == y;
    case ScalarOp::kLess: return x < y;
    case ScalarOp::kLessEqual: return x <= y;
    default: return derived(op, a, b);
  }
}

}  // namespace

double Scalar::real() const {
  const int64_t value = constant_ ? bits_ : Symbols::current().facts(word()).hint;
  const Scalar fixed(category_, true, value);
  if (!constant_) static_cast<void>(static_cast<bool>(*this == fixed));
  return is_real(*this) ? std::bit_cast<double>(value) : static_cast<double>(value);
}

SymInt Scalar::as_int() const {
  if (is_real(*this)) fail("{} is not an integer", *this);
  return constant_ ? SymInt(bits_) : SymInt::from_bits(bits_);
}

SymBool Scalar::as_bool() const { return category_ == Category::kBool ? SymBool(as_int()) : *this != 0; }

SymInt Scalar::word() const {
  const SymInt word = SymInt::from_bits(bits_);
  const bool stands_for_itself = !constant_ || (word.is_constant() && !is_real(*this));
  return stands_for_itself ? word : Symbols::current().intern(ExprOp::kLiteral, word);
}

Scalar calculate(ScalarOp op, Scalar a, Scalar b) {
  return is_real(a) || is_real(b) ? on_reals(op, a, b) : on_integers(op, a, b);
}

void append_text(std::string& out, Scalar number) {
  if (!number.is_constant()) {
    append_text(out, number.word());
  } else if (is_real(number)) {
    append_text(out, number.real());
  } else if (number.category() == Category::kBool) {
    out += number.is(0) ? "False" : "True";
  } else {
    append(out, "{}", number.bits());
  }
}

}  // namespace taper
