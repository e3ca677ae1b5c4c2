#include "kernels/indexing/bags.h"

#include <gmock/gmock.h>

#include "kernels/support.h"
#include "taper/error.h"

namespace taper::kernels {
namespace {

std::vector<float> pooled_bags(const Tensor& table, const Shape& indices, const Shape& offsets, bool maximum,
                               ThreadPool* pool = nullptr) {
  const Tensor out = Random().tensor({std::ssize(offsets) - 1, table.shape()[1]});
  HeapContext context(pool);
  require_ok(pool_bags(context, view_of(table), view_of(Tensor::of(indices, {std::ssize(indices)})),
                       view_of(Tensor::of(offsets, {std::ssize(offsets)})), maximum, view_of(out)));
  return elements(out);
}

std::vector<float> plain_bags(const Tensor& table, const Shape& indices, const Shape& offsets, bool maximum) {
  const std::vector<float> values = elements(table);
  const int64_t width = table.shape()[1];
  std::vector<float> out;
  for (size_t bag = 0; bag + 1 < offsets.size(); ++bag) {
    for (int64_t column = 0; column < width; ++column) {
      float total = 0;
      for (int64_t i = offsets[bag]; i < offsets[bag + 1]; ++i) {
        const float value = values[indices[i] * width + column];
        total = !maximum ? total + value : i == offsets[bag] ? value : std::max(total, value);
      }
      out.push_back(total);
    }
  }
  return out;
}

TEST(Bags, EqualPlainLoopsOnAnyThreads) {
  Random random;
  for (const int64_t width : {0, 1, 3, 16, 21, 64, 150}) {
    const Tensor table = strided(random.tensor({30, width + 1}), {30, width}, {width + 1, 1});
    Shape offsets = {1};
    while (offsets.size() < 200) offsets.push_back(offsets.back() + random.pick({0, 1, 2, 9}));
    Shape indices(offsets.back() + 1);
    for (int64_t& index : indices) index = random.integer(0, 29);
    for (const bool maximum : {false, true}) {
      const std::vector<float> expected = plain_bags(table, indices, offsets, maximum);
      for_each_simd_level([&] {
        EXPECT_EQ(pooled_bags(table, indices, offsets, maximum), expected);
        EXPECT_EQ(pooled_bags(table, indices, offsets, maximum, three_threads()), expected);
      });
    }
  }
}

TEST(Bags, KeepANanInTheMaximumOnlyFromTheFirstRowAsPyTorchDoes) {
  const Tensor table = Tensor::of<float>({kNaN, 1}, {2, 1});
  for_each_simd_level([&] {
    EXPECT_TRUE(all_close(pooled_bags(table, {0, 1, 1, 0}, {0, 2, 4}, true), {kNaN, 1}, 0, 0));
  });
}

TEST(Bags, NameABadIndexOrOffset) {
  const Tensor table = Random().tensor({4, 2});
  const auto expect_refused = [&](const Shape& indices, const Shape& offsets, const char* message) {
    EXPECT_THAT([&] { pooled_bags(table, indices, offsets, false); }, testing::ThrowsMessage<Error>(message));
  };
  expect_refused({0, 4}, {0, 2}, "index 4 is out of bounds for a table of 4 rows");
  expect_refused({-1}, {0, 1}, "index -1 is out of bounds for a table of 4 rows");
  expect_refused({0, 1}, {0, 3}, "offset 3 is outside the 2 indices");
  expect_refused({0, 1}, {-1, 2}, "offset -1 is outside the 2 indices");
  expect_refused({0, 1}, {0, 2, 1}, "offsets must not decrease, but 1 follows 2");
}

}  // namespace
}  // namespace taper::kernels
