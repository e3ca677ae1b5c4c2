#include "lower/size_search.h"

#include <algorithm>

namespace taper {
namespace {

// Comparisons are solved up to this size, beyond which products of sizes would overflow.
constexpr int64_t kLargestSize = int64_t{1} << 30;

// So many sizes in a row are tried one by one. That finds special small sizes, and most remainders.
constexpr int64_t kSweep = 64;

// The last number from `good` towards `bad` that passes a monotonic test, which `good` does.
template <class Test>
int64_t last_passing(int64_t good, int64_t bad, const Test& passes) {
  while (std::abs(bad - good) > 1) {
    const int64_t middle = good + (bad - good) / 2;
    (passes(middle) ? good : bad) = middle;
  }
  return good;
}

}  // namespace

bool SizeSearch::search(std::span<const Signature::Symbol> symbols, std::span<const int64_t> start) {
  symbols_ = symbols;
  sizes_ = region_.copy(start);
  visit();
  for (size_t at = 0; at < path_count_ && !sizes_.empty(); ++at) explore(paths_[at]);
  return complete_;
}

// An axis is one symbol, or with the number after the last, all at once.
void SizeSearch::move(const Path& from, size_t axis, int64_t size) {
  for (size_t at = 0; at < sizes_.size(); ++at) {
    const bool moves = at == axis || axis == sizes_.size();
    sizes_[at] = std::clamp(moves ? size : from.sizes[at], symbols_[at].range.min, symbols_[at].range.max);
  }
}

bool SizeSearch::follows(const Path& path) {
  std::copy_n(sizes_.begin(), std::min(sizes_.size(), path.values.size()), path.values.begin());
  evaluate(path.table, std::ssize(sizes_), path.values.data());
  for (const SymInt condition : path.conditions) {
    if (value_of(condition, path.values.data()) == 0) return false;
  }
  return true;
}

void SizeSearch::visit() {
  for (const Path& path : paths()) {
    if (!complete_ || follows(path)) return;
  }
  complete_ = path_count_ < kMaxPaths;
  if (!complete_) return;
  const Symbols symbols;
  lower_at(sizes_);
  const std::span<SymInt> conditions = region_.array<SymInt>(symbols.assumptions().size());
  size_t count = 0;
  for (const Assumption& assumption : symbols.assumptions()) {
    if (assumption.known_after < 0) conditions[count++] = assumption.condition;
  }
  paths_[path_count_++] = {region_.copy<int64_t>(sizes_), region_.copy<Expr>(symbols.table()),
                           conditions.first(count), region_.array<int64_t>(symbols.table().size())};
}

// Visits the sizes around the place on an axis where a comparison changes its answer.
void SizeSearch::cross(const Path& path, size_t axis, int64_t row) {
  const Expr& comparison = path.table[row];
  const auto side = [&](int64_t size) {
    move(path, axis, size);
    follows(path);
    const auto operand = [&](SymInt of) { return value_of(of, path.values.data()); };
    if (comparison.op == ExprOp::kIsZero) return operand(comparison.a) >= 0;
    if (comparison.op != ExprOp::kRealEqual) return path.values[row] != 0;
    return compute(ExprOp::kRealLess, operand(comparison.a), operand(comparison.b)) != 0;
  };
  const bool first = side(-kLargestSize);
  if (side(kLargestSize) == first) return;
  const int64_t last =
      last_passing(-kLargestSize, kLargestSize, [&](int64_t size) { return side(size) == first; });
  for (int64_t size = last - 1; size <= last + 2; ++size) {
    move(path, axis, size);
    visit();
  }
}

void SizeSearch::explore(const Path& path) {
  const std::span<bool> decides = region_.array<bool>(path.table.size());
  const auto mark = [&](SymInt size) {
    if (!size.is_constant()) decides[size.row()] = true;
  };
  for (const SymInt condition : path.conditions) mark(condition);
  for (int64_t row = std::ssize(decides) - 1; row >= 0; --row) {
    if (!decides[row] || path.table[row].op == ExprOp::kLiteral) continue;
    mark(path.table[row].a);
    mark(path.table[row].b);
  }
  for (size_t axis = 0; axis <= sizes_.size(); ++axis) {
    const int64_t own = path.sizes[axis % sizes_.size()];
    const auto sweep = [&](int64_t first, int64_t count) {
      for (int64_t size = first; size < first + count; ++size) {
        move(path, axis, size);
        visit();
      }
    };
    sweep(-1, kSweep);
    sweep(own - kSweep / 2, kSweep);
    for (int64_t row = 0; row < std::ssize(decides) && complete_; ++row) {
      if (!decides[row]) continue;
      const auto [op, a, b] = path.table[row];
      if (op == ExprOp::kFloorDiv && b.is_constant() && b.bits() > kSweep && b.bits() < kLargestSize) {
        sweep((own / b.bits() + 1) * b.bits() - kSweep / 2, kSweep);
      }
      const bool is_real = op == ExprOp::kRealLess || op == ExprOp::kRealEqual;
      if (op == ExprOp::kIsZero || op == ExprOp::kIsNonNegative || is_real) cross(path, axis, row);
    }
  }
}

std::span<const int64_t> SizeSearch::farthest(const Path& path, int64_t target) {
  const std::span<int64_t> found = region_.copy(path.sizes);
  const Path moved{found, {}, {}, {}};
  for (size_t axis = 0; axis < found.size(); ++axis) {
    const auto stays = [&](int64_t size) {
      move(moved, axis, size);
      return follows(path);
    };
    stays(last_passing(found[axis], target + (target < found[axis] ? -1 : 1), stays));
    found[axis] = sizes_[axis];
  }
  return found;
}

}  // namespace taper
