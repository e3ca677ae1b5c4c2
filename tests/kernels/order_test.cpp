#include "kernels/indexing/order.h"

#include <cmath>
#include <numeric>

#include "kernels/support.h"

namespace taper::kernels {
namespace {

template <class T>
void expect_stable_order(const std::vector<T>& row) {
  const int64_t width = std::ssize(row);
  std::vector<int64_t> wanted(width);
  std::iota(wanted.begin(), wanted.end(), 0);
  std::ranges::stable_sort(wanted, [&](int64_t a, int64_t b) {
    return row[a] < row[b] || (std::isnan(row[b]) && !std::isnan(row[a]));
  });
  HeapContext context;
  const Tensor x = Tensor::of(row, {1, width});
  const Tensor positions = Tensor::empty(DType::kInt64, {1, width});
  order<T>(context, view_of(x), false, Ordering::kStable, view_of(positions));
  EXPECT_EQ(elements<int64_t>(positions), wanted);
  const Tensor found = Tensor::empty(DType::kInt64, {1, 1});
  for (const int64_t place : {int64_t{0}, width / 3, width / 2, width - 1, width}) {
    const Tensor places = Tensor::of<int64_t>({place}, {1, 1});
    ASSERT_EQ(select_by_place<T>(context, view_of(x), view_of(places), view_of(found)).ok(), place < width);
    EXPECT_TRUE(place == width || found.values<int64_t>()[0] == wanted[place]) << place << " of " << width;
  }
}

TEST(Order, SortsAndSelectsAsAStableSortDoes) {
  Random random;
  for (const int64_t width : {1, 9, 129, 300, 5000}) {
    std::vector<float> floats(width);
    for (float& x : floats)
      x = random.pick({random.real(), random.real(), 0.0F, -0.0F, 0.5F, kInf, -kInf, kNaN, -kNaN});
    expect_stable_order(floats);
    expect_stable_order(std::vector<double>(floats.begin(), floats.end()));
    expect_stable_order(elements(random.tensor({width})));
    expect_stable_order(elements<int64_t>(random.tensor({width}, DType::kInt64)));
    expect_stable_order(bytes_of(random.tensor({width}, DType::kUInt8)));
    expect_stable_order(std::vector<int64_t>(width, INT64_MIN));
  }
}

}  // namespace
}  // namespace taper::kernels
