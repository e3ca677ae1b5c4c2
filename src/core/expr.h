// Size expressions as plain data: a table whose rows refer only to earlier rows.
#pragma once

#include <cstdint>
#include <span>

#include "core/sym_int.h"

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

// Fills in `values` from row `first` on, leaving the symbols as they are.
void evaluate(std::span<const Expr> table, int64_t first, int64_t* values);

}  // namespace taper
