// Python's integers have no limit. A row whose value passes 64 bits holds ±INT64_MAX, and a row that uses it
// is worked out again from the table, in wider arithmetic.
#include <array>
#include <bit>
#include <utility>

#include "core/sizes/expr.h"

namespace taper {
namespace {

constexpr int kLimbs = 2 * (kWidestInteger + 1) / 32;  // room for any product
constexpr int kMaxWideSteps = 4096;                    // rows share operands, so a walk can be exponential
constexpr int kStepsOfDivision = 128;
constexpr int kMaxWideDepth = 64;

// In two's complement, from the lowest limb up.
struct WideInt {
  [[gnu::noinline]] WideInt(int64_t number) {
    for (uint32_t& limb : limbs) {
      limb = static_cast<uint32_t>(number);
      number >>= 32;
    }
  }

  bool is_negative() const { return limbs.back() >> 31 != 0; }
  int64_t low_word() const { return static_cast<int64_t>(uint64_t{limbs[1]} << 32 | limbs[0]); }

  // Whether the limbs from `count` on only repeat the sign.
  [[gnu::noinline]] bool fits(int count) const {
    const auto sign = static_cast<uint32_t>(static_cast<int32_t>(limbs[count - 1]) >> 31);
    while (count < kLimbs && limbs[count] == sign) ++count;
    return count == kLimbs;
  }

  std::array<uint32_t, kLimbs> limbs;
};

[[gnu::noinline]] void add_multiple(WideInt& sum, const WideInt& a, int factor) {
  int64_t carry = 0;
  for (int at = 0; at < kLimbs; ++at) {
    carry += int64_t{a.limbs[at]} * factor + sum.limbs[at];
    sum.limbs[at] = static_cast<uint32_t>(carry);
    carry >>= 32;
  }
}

[[gnu::noinline]] void multiply(WideInt& a, const WideInt& b) {
  const WideInt own = std::exchange(a, 0);
  for (int first = 0; first < kLimbs; ++first) {
    uint64_t carry = 0;
    for (int at = first; at < kLimbs; ++at) {
      carry += uint64_t{own.limbs[at - first]} * b.limbs[first] + a.limbs[at];
      a.limbs[at] = static_cast<uint32_t>(carry);
      carry >>= 32;
    }
  }
}

// Long division, in which the quotient's bits take the places that the dividend's have left.
void floor_divide(WideInt& a, WideInt& b) {
  if (b.is_negative()) {
    add_multiple(a, a, -2);
    add_multiple(b, b, -2);
  }
  // Starting from b - 1 stands for a negative number's endless leading ones.
  WideInt rest = a.is_negative() ? -1 : 0;
  if (a.is_negative()) add_multiple(rest, b, 1);
  for (int bit = 0; bit < 32 * kLimbs; ++bit) {
    add_multiple(rest, rest, 1);
    rest.limbs[0] |= a.limbs.back() >> 31;
    add_multiple(a, a, 1);
    add_multiple(rest, b, -1);
    if (rest.is_negative()) {
      add_multiple(rest, b, 1);
    } else {
      a.limbs[0] |= 1;
    }
  }
}

// NOLINTBEGIN(misc-no-recursion): the depth is limited
struct WideWalk {
  [[gnu::noinline]] WideInt operand(SymInt size, int depth) {
    const int64_t value = value_of(size, values);
    if (size.is_constant() || !is_saturated(value) || table[size.row()].op < ExprOp::kOpaque) return value;
    if (--steps >= 0 && depth < kMaxWideDepth) return of(table[size.row()], depth + 1);
    return steps = -1;
  }

  // It leaves a conversion to double, and a wrap, to the caller.
  [[gnu::noinline]] WideInt of(const Expr& expr, int depth) {
    WideInt a = operand(expr.a, depth);
    WideInt b = operand(expr.b, depth);
    const ExprOp op = expr.op;
    const int64_t count = value_of(expr.b, values);
    if (op == ExprOp::kAdd) add_multiple(a, b, 1);
    if (op == ExprOp::kMul || (op == ExprOp::kFloorDiv && count == 0)) multiply(a, b);
    if (op == ExprOp::kFloorDiv && count != 0 && (steps -= kStepsOfDivision) >= 0) floor_divide(a, b);
    if (op == ExprOp::kMin || op == ExprOp::kMax) {
      add_multiple(b, a, -1);
      if (b.is_negative() == (op == ExprOp::kMin)) add_multiple(a, b, 1);
    }
    for (int at = 0; op == ExprOp::kBitAnd && at < kLimbs; ++at) a.limbs[at] &= b.limbs[at];
    if (op == ExprOp::kPow) {
      b = std::exchange(a, 1);
      for (int64_t done = 0; done < count && a.fits(kLimbs / 2) && --steps >= 0; ++done) multiply(a, b);
    }
    // A double this large has lost its low bits anyway.
    if (!a.fits(kLimbs / 2) || (op >= ExprOp::kFloor && op <= ExprOp::kRound)) steps = -1;
    return a;
  }

  const Expr* table;
  const int64_t* values;
  int steps = kMaxWideSteps;
};
// NOLINTEND(misc-no-recursion)

}  // namespace

bool compute_widely(const Expr* table, const Expr& expr, const int64_t* values, int64_t& result) {
  WideWalk walk{table, values};
  const WideInt wide = walk.of(expr, 0);
  if (expr.op == ExprOp::kToReal) {
    double real = wide.is_negative() ? -1 : 0;
    for (int at = kLimbs - 1; at >= 0; --at) real = real * 0x1p32 + wide.limbs[at];
    result = std::bit_cast<int64_t>(real);
  } else if (expr.op == ExprOp::kWrap || wide.fits(2)) {
    result = wide.low_word();
  } else {
    result = wide.is_negative() ? -INT64_MAX : INT64_MAX;
  }
  return walk.steps >= 0;
}

}  // namespace taper
