#include "core/sizes/symbols.h"

#include <array>
#include <utility>

#include "core/fail.h"
#include "core/sizes/estimator.h"

namespace taper {

constinit thread_local Estimator* current_estimator = nullptr;

namespace {

constinit thread_local Symbols* current_symbols = nullptr;

constexpr int64_t kGuessForData = 8;
constexpr size_t kMaxRows = size_t{1} << 20;

// For an operation that is monotonic in each operand.
Range range_of_corners(ExprOp op, Range a, Range b) {
  Range range{INT64_MAX, -INT64_MAX};
  for (const int64_t x : {a.min, a.max}) {
    for (const int64_t y : {b.min, b.max}) {
      const int64_t corner = compute(op, x, y);
      range = {std::min(range.min, corner), std::max(range.max, corner)};
    }
  }
  return range;
}

Range range_of(ExprOp op, Range a, Range b) {
  if (op == ExprOp::kIsZero) return {a.min == 0 && a.max == 0 ? 1 : 0, a.min <= 0 && a.max >= 0 ? 1 : 0};
  if (op == ExprOp::kRealLess || op == ExprOp::kRealEqual) return {0, 1};
  if (op == ExprOp::kFloorDiv && b.min <= 0) return {};
  if (op == ExprOp::kBitAnd && std::max(a.min, b.min) >= 0) return {0, b.min >= 0 ? b.max : a.max};
  if (op < ExprOp::kOpaque || op > ExprOp::kIsNonNegative) return {};
  Range range = range_of_corners(op, a, b);
  if (op == ExprOp::kFloorDiv) {
    if (b.max == INT64_MAX) range.min = std::min<int64_t>(range.min, 0);
    b = a;
  } else if (op != ExprOp::kAdd) {
    return range;
  }
  if (std::max(a.max, b.max) == INT64_MAX) range.max = INT64_MAX;
  if (std::min(a.min, b.min) <= -INT64_MAX) range.min = -INT64_MAX;
  return range;
}

}  // namespace

Symbols::Symbols() : outer_(std::exchange(current_symbols, this)) {}

Symbols::~Symbols() { current_symbols = outer_; }

Symbols& Symbols::current() { return *current_symbols; }

SymInt Symbols::add_row(const Expr& expr, const Facts& facts) {
  if (table_.size() == kMaxRows) fail("the sizes need over {} expressions, which is the limit", kMaxRows);
  table_.push_back(expr);
  facts_.push_back(facts);
  hints_.push_back(facts.hint);
  return SymInt::of_row(std::ssize(table_) - 1);
}

SymInt Symbols::declare(std::string_view name, Range range, int64_t hint) {
  return add_row({ExprOp::kSymbol, 0, 0}, {range, hint, -1, names_.copy(name)});
}

SymInt Symbols::declare_from_data(Range range) {
  const SymInt symbol = declare(text("u{}", data_symbols_++), range, std::min(range.max, kGuessForData));
  facts_.back().known_after = symbol.row();
  return symbol;
}

SymInt Symbols::intern(ExprOp op, SymInt a, SymInt b) {
  Facts fresh{{}, a.bits(), -1, {}};
  if (op != ExprOp::kLiteral) {
    const Facts left = facts(a);
    const Facts right = facts(b);
    fresh = {range_of(op, left.range, right.range), 0, std::max(left.known_after, right.known_after), {}};
    if (!compute_row(table_.data(), {op, a, b}, hints_.data(), fresh.hint) && fresh.known_after < 0)
      fail(kIntegerTooWide);
  }
  const std::array key = {static_cast<int64_t>(op), a.bits(), b.bits()};
  const int64_t row = rows_.insert(as_key(key), std::ssize(table_));
  if (row == std::ssize(table_)) add_row({op, a, b}, fresh);
  // The operands' ranges may have narrowed since the row was made.
  Range& range = facts_[row].range;
  range = {std::max(range.min, fresh.range.min), std::min(range.max, fresh.range.max)};
  return range.min == range.max && is_coefficient(range.min) ? SymInt(range.min) : SymInt::of_row(row);
}

Symbols::Facts Symbols::facts(SymInt size) const {
  if (size.is_constant()) return {{size.bits(), size.bits()}, size.bits(), -1, {}};
  return facts_[size.row()];
}

void Symbols::assume(SymBool condition, std::string message) {
  const SymInt truth = condition.as_int();
  assumptions_.push_back({truth, facts(truth).known_after, std::move(message)});
  narrow(truth, {1, 1});
}

// Passes a bound down through conditions and linear terms, so that `s - 3 >= 0` tells about s.
void Symbols::narrow(SymInt size, Range range) {
  while (!size.is_constant()) {
    Range& own = facts_[size.row()].range;
    own = range = {std::max(own.min, range.min), std::min(own.max, range.max)};
    const auto [op, a, b] = expr(size);
    size = a;
    if (op == ExprOp::kIsNonNegative && range.min == range.max) {
      range = range.min == 1 ? Range{0, INT64_MAX} : Range{-INT64_MAX, -1};
    } else if (op == ExprOp::kIsZero && range.min == 1) {
      range = {0, 0};
    } else if (op == ExprOp::kAdd && b.is_constant()) {
      range = range_of(ExprOp::kAdd, range, {-b.bits(), -b.bits()});
    } else if (op == ExprOp::kMul && a.is(-1)) {
      size = b;
      range = {compute(ExprOp::kMul, range.max, -1), compute(ExprOp::kMul, range.min, -1)};
    } else {
      return;
    }
  }
}

int64_t SymInt::estimate() const {
  if (is_constant()) return bits_;
  return current_estimator != nullptr ? current_estimator->estimate(*this)
                                      : Symbols::current().facts(*this).hint;
}

int64_t SymInt::fixed() const {
  if (is_constant()) return bits_;
  const int64_t value = Symbols::current().facts(*this).hint;
  static_cast<void>(static_cast<bool>(*this == value));
  return value;
}

namespace {

bool depends_on_data(SymInt size) {
  return !size.is_constant() && Symbols::current().facts(size).known_after >= 0;
}

}  // namespace

SymBool::operator bool() const {
  if (truth_.is_constant()) return truth_.is(1);
  if (depends_on_data(truth_)) fail("cannot tell whether {}, because it depends on data", truth_);
  const bool holds = Symbols::current().facts(truth_).hint != 0;
  Symbols::current().assume(holds ? *this : !*this);
  return holds;
}

bool decided_true(SymBool condition) { return !depends_on_data(condition.as_int()) && condition; }

void require_with(SymBool condition, const char* pattern, std::initializer_list<Piece> pieces) {
  if (depends_on_data(condition.as_int())) {
    Symbols::current().assume(condition, join_pieces(pattern, pieces));
  } else if (!condition) {
    fail_with(pattern, pieces);
  }
}

SymInt min(SymInt a, SymInt b) {
  const SymInt smaller = symbolic_min(a, b);
  if (smaller.is(a) || smaller.is(b) || depends_on_data(smaller)) return smaller;
  return a <= b ? a : b;
}

SymInt max(SymInt a, SymInt b) {
  const SymInt larger = symbolic_max(a, b);
  if (larger.is(a) || larger.is(b) || depends_on_data(larger)) return larger;
  return a >= b ? a : b;
}

}  // namespace taper
