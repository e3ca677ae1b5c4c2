#include "core/sizes/sym_int.h"

#include <gmock/gmock.h>

#include <array>
#include <random>

#include "core/sizes/symbols.h"
#include "taper/error.h"

namespace taper {
namespace {

class SymIntAlgebra : public testing::Test {
 protected:
  int64_t value_at(SymInt size, int64_t first, int64_t second) const {
    std::vector<int64_t> values(symbols.table().size());
    values[0] = first;
    values[1] = second;
    evaluate(symbols.table(), 0, values.data());
    return value_of(size, values.data());
  }

  Symbols symbols;
  SymInt x = symbols.declare("x", {1, 100}, 6);
  SymInt y = symbols.declare("y", {0, 50}, 4);
};

TEST_F(SymIntAlgebra, EqualExpressionsAreWrittenAlike) {
  const std::vector<std::pair<SymInt, SymInt>> pairs = {
      {x + y, y + x},
      {(x + 1) * (x - 1), x * x - 1},
      {x - x, 0},
      {(6 * x + 4) / 2, 3 * x + 2},
      {(x * y + x) / x, y + 1},
      {(x * y + x) / (y + 1), x},
      {x / 2 / 3, x / 6},
      {((x - 1) / 2 + 1 - 1) / 2 + 1, (x + 3) / 4},
      {(4 * x) % 2, 0},
      {ceil_div(2 * x, 2), x},
      {symbolic_min(x, 100), x},
      {symbolic_max(x, y), symbolic_max(y, x)},
  };
  for (const auto& [a, b] : pairs) EXPECT_TRUE(a.is(b)) << text("{} and {}", a, b);
  EXPECT_TRUE(symbols.assumptions().empty());
}

int64_t floor_div(int64_t a, int64_t b) { return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0); }

std::pair<SymInt, int64_t> combine(size_t op, std::pair<SymInt, int64_t> one,
                                   std::pair<SymInt, int64_t> other) {
  const auto [a, i] = one;
  const auto [b, j] = other;
  switch (op) {
    case 0: return {a + b, i + j};
    case 1: return {a - b, i - j};
    case 2: return {a * b, i * j};
    case 3: return {symbolic_min(a, b), std::min(i, j)};
    case 4: return {symbolic_max(a, b), std::max(i, j)};
    case 5: return {(a >= b).as_int(), i >= j ? 1 : 0};
    case 6: return {(a == b).as_int(), i == j ? 1 : 0};
    case 7: return {a / b, floor_div(i, j)};
    default: return {a % b, i - floor_div(i, j) * j};
  }
}

TEST_F(SymIntAlgebra, SimplifyingKeepsValuesAndRanges) {
  std::minstd_rand random;  // NOLINT(cert-msc32-c,cert-msc51-cpp)
  const auto between = [&](int64_t low, int64_t high) {
    return low + static_cast<int64_t>(random()) % (high - low + 1);
  };
  for (int trial = 0; trial < 300; ++trial) {
    const int64_t first = between(1, 100);
    const int64_t second = between(0, 50);
    std::vector<std::pair<SymInt, int64_t>> made = {{x, first}, {y, second}, {2, 2}, {3, 3}, {-5, -5}};
    for (int step = 0; step < 8; ++step) {
      const auto one = made[random() % made.size()];
      const auto other = made[random() % made.size()];
      const auto [size, value] = combine(random() % (other.second != 0 ? 9 : 7), one, other);
      ASSERT_EQ(value_at(size, first, second), value) << text("{} at {}, {}", size, first, second);
      const Range range = symbols.facts(size).range;
      ASSERT_TRUE(range.min <= value && value <= range.max) << text("{}", size);
      if (std::abs(value) < 1'000'000) made.emplace_back(size, value);
    }
  }
}

TEST_F(SymIntAlgebra, PrintsAsPythonWould) {
  EXPECT_EQ(text("{}", x - 1), "x - 1");
  EXPECT_EQ(text("{}", 2 * x * y - y), "-y + 2*x*y");
  EXPECT_EQ(text("{}", (x + 1) / 2 * 3), "3*((x + 1)//2)");
}

TEST_F(SymIntAlgebra, RangesProveConditionsWithoutAssuming) {
  EXPECT_TRUE(known(x + y >= 1));
  EXPECT_TRUE(known(x / 2 <= 50));
  EXPECT_FALSE(known(x >= y));
  EXPECT_TRUE(symbols.assumptions().empty());
}

TEST_F(SymIntAlgebra, ABranchIsRecordedAndNarrowsTheRange) {
  EXPECT_TRUE(static_cast<bool>(x > 3));
  ASSERT_EQ(symbols.assumptions().size(), 1);
  EXPECT_EQ(value_at(symbols.assumptions()[0].condition, 3, 0), 0);
  EXPECT_EQ(value_at(symbols.assumptions()[0].condition, 4, 0), 1);
  EXPECT_TRUE(known(x != 1));
}

TEST_F(SymIntAlgebra, ASizeFromDataCanBeRequiredButNotBranchedOn) {
  const SymInt count = symbols.declare_from_data({0, 10});
  EXPECT_THROW(static_cast<void>(static_cast<bool>(count > 2)), Error);
  EXPECT_FALSE(decided_true(count > 2));
  require(count > 2, "too few");
  EXPECT_EQ(symbols.assumptions().back().message, "too few");
  EXPECT_TRUE(known(count >= 3));
}

}  // namespace
}  // namespace taper
