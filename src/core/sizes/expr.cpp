#include "core/sizes/expr.h"

#include <bit>
#include <cmath>

namespace taper {
namespace {

int64_t saturated(bool negative) { return negative ? -INT64_MAX : INT64_MAX; }

int64_t to_integer(double whole) {
  return std::fabs(whole) < 0x1p63 ? static_cast<int64_t>(whole) : saturated(whole < 0);
}

int64_t integer_power(int64_t base, int64_t exponent) {
  int64_t result = 1;
  for (; exponent > 0; exponent /= 2) {
    if (exponent % 2 == 1) result = compute(ExprOp::kMul, result, base);
    base = compute(ExprOp::kMul, base, base);
  }
  return result;
}

int64_t word(double real) { return std::bit_cast<int64_t>(real); }

}  // namespace

int64_t compute(ExprOp op, int64_t a, int64_t b) {
  const auto x = std::bit_cast<double>(a);
  const auto y = std::bit_cast<double>(b);
  int64_t result = 0;
  switch (op) {
    case ExprOp::kAdd: return __builtin_add_overflow(a, b, &result) ? saturated(a < 0) : result;
    case ExprOp::kMul: return __builtin_mul_overflow(a, b, &result) ? saturated((a < 0) != (b < 0)) : result;
    case ExprOp::kFloorDiv:
      if (b == 0 || b == -1) return compute(ExprOp::kMul, a, b);
      return a / b - static_cast<int64_t>(a % b != 0 && (a < 0) != (b < 0));
    case ExprOp::kMin: return std::min(a, b);
    case ExprOp::kMax: return std::max(a, b);
    case ExprOp::kIsZero: return static_cast<int64_t>(a == 0);
    case ExprOp::kIsNonNegative: return static_cast<int64_t>(a >= 0);
    case ExprOp::kPow: return integer_power(a, b);
    case ExprOp::kBitAnd: return a & b;
    case ExprOp::kFloor: return to_integer(std::floor(x));
    case ExprOp::kTrunc: return to_integer(x);
    case ExprOp::kRound: return to_integer(std::nearbyint(x));
    case ExprOp::kRealLess: return static_cast<int64_t>(x < y);
    case ExprOp::kRealEqual: return static_cast<int64_t>(x == y);
    case ExprOp::kToReal: return word(static_cast<double>(a));
    case ExprOp::kRealAdd: return word(x + y);
    case ExprOp::kRealMul: return word(x * y);
    case ExprOp::kRealDiv: return word(x / y);
    case ExprOp::kRealPow: return word(y == 0.5 ? std::sqrt(x) : std::pow(x, y));
    case ExprOp::kRealMin: return word(std::min(x, y));
    case ExprOp::kRealMax: return word(std::max(x, y));
    default: return a;
  }
}

bool compute_row(const Expr* table, const Expr& expr, const int64_t* values, int64_t& result) {
  const int64_t a = value_of(expr.a, values);
  const int64_t b = value_of(expr.b, values);
  result = compute(expr.op, a, b);
  // A comparison with zero needs only the sign, and the other operations take doubles.
  const bool needs_all_bits = (expr.op >= ExprOp::kAdd && expr.op <= ExprOp::kMax) ||
                              (expr.op >= ExprOp::kPow && expr.op <= ExprOp::kWrap) ||
                              expr.op == ExprOp::kToReal;
  return !needs_all_bits || !(is_saturated(a) || is_saturated(b)) ||
         compute_widely(table, expr, values, result);
}

bool evaluate(std::span<const Expr> table, int64_t first, int64_t* values) {
  bool exact = true;
  for (int64_t row = first; row < std::ssize(table); ++row) {
    const Expr& expr = table[row];
    if (expr.op == ExprOp::kLiteral) {
      values[row] = expr.a.bits();
    } else if (expr.op != ExprOp::kSymbol) {
      exact = compute_row(table.data(), expr, values, values[row]) && exact;
    }
  }
  return exact;
}

bool evaluate_plain(std::span<const Expr> table, int64_t first, int64_t* values) {
  for (int64_t row = first; row < std::ssize(table); ++row) {
    const auto [op, left, right] = table[row];
    if (op == ExprOp::kSymbol) continue;
    const int64_t a = op == ExprOp::kLiteral ? left.bits() : value_of(left, values);
    const int64_t b = value_of(right, values);
    values[row] = op == ExprOp::kIsZero ? a == 0 : op == ExprOp::kIsNonNegative ? a >= 0 : a;
    if ((op == ExprOp::kAdd && __builtin_add_overflow(a, b, values + row)) ||
        (op == ExprOp::kMul && __builtin_mul_overflow(a, b, values + row)))
      return false;
  }
  return true;
}

}  // namespace taper
