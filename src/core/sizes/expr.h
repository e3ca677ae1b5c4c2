// Size expressions as plain data: a table whose rows refer only to earlier rows.
#pragma once

#include <cstdint>
#include <span>

#include "core/sizes/sym_int.h"

namespace taper {

// A row's value is one word: an integer, 0 or 1 for a condition, or the bits of a double.
enum class ExprOp : uint8_t {
  kSymbol,   // set from outside
  kLiteral,  // the bits of `a`, which is never a row
  kOpaque,   // `a`, hidden from simplification
  kAdd,
  kMul,
  kFloorDiv,
  kMin,
  kMax,
  kIsZero,
  kIsNonNegative,
  kPow,
  kBitAnd,
  kWrap,  // the low 64 bits
  // From double to integer.
  kFloor,
  kTrunc,
  kRound,
  kRealLess,
  kRealEqual,
  // To double.
  kToReal,
  kRealAdd,
  kRealMul,
  kRealDiv,
  kRealPow,
  kRealMin,
  kRealMax,
};

struct Expr {
  ExprOp op;
  SymInt a;
  SymInt b;
};

// Never fails: integers saturate, and division by zero gives zero.
int64_t compute(ExprOp op, int64_t a, int64_t b);

inline int64_t value_of(SymInt size, const int64_t* values) {
  return size.is_constant() ? size.bits() : values[size.row()];
}

// An integer row with such a value may stand for a larger one, of up to this many bits.
inline bool is_saturated(int64_t value) { return value == INT64_MAX || value == -INT64_MAX; }
inline constexpr int kWidestInteger = 255;
inline constexpr const char* kIntegerTooWide = "an integer has over 255 bits, which is the limit";

// The value of an expression over the table's rows, which saturated operands do not disturb. It returns false
// where that takes an integer of over kWidestInteger bits.
bool compute_row(const Expr* table, const Expr& expr, const int64_t* values, int64_t& result);
bool compute_widely(const Expr* table, const Expr& expr, const int64_t* values, int64_t& result);

// Fills in `values` from row `first` on, leaving the symbols as they are. It returns as compute_row() does.
using Evaluate = bool(std::span<const Expr> table, int64_t first, int64_t* values);
// It instantiates the span, without which WebAssembly knows no signature where only an address is taken.
static_assert(std::span<const Expr>().empty());
Evaluate evaluate;

// The same in less code, for a table whose every row is_plain(). No integer may pass 64 bits.
Evaluate evaluate_plain;
constexpr bool is_plain(const Expr& expr) {
  return expr.op <= ExprOp::kMul || expr.op == ExprOp::kIsZero || expr.op == ExprOp::kIsNonNegative;
}

}  // namespace taper
