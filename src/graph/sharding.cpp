#include "graph/sharding.h"

#include <numeric>

namespace taper::shard {

std::optional<SymInt> exact_quotient(SymInt size, SymInt divisor) {
  if (divisor.is(0)) return std::nullopt;
  if (size.is(0) || size.is(divisor)) return size.is(0) ? 0 : 1;
  const SymInt quotient = size / divisor;
  return (quotient * divisor).is(size) ? std::optional(quotient) : std::nullopt;
}

int64_t most_units_in(SymInt size) {
  if (size.is_constant()) return std::abs(size.bits());
  const auto [op, a, b] = Symbols::current().expr(size);
  if (op == ExprOp::kAdd) return std::gcd(most_units_in(a), most_units_in(b));
  return op == ExprOp::kMul && a.is_constant() ? most_units_in(a) : 1;
}

Split all_alike(const Cut& cut) {
  Split split;
  for (int64_t port = 0; port < std::ssize(cut.ports); ++port) {
    if (cut.dim >= cut.ports[port].rank() || !exact_quotient(cut.size(port, cut.dim), cut.block)) return {};
    split.push_back(cut.through(port, cut.dim));
  }
  return split;
}

}  // namespace taper::shard
