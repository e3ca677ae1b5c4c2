#include "kernels/products/wide_gemm.h"

#include "kernels/support.h"

namespace taper::kernels {
namespace {

TEST(WideGemm, EqualsThePlainLoopInAnyLayoutAndWraps) {
  Random random;
  for (int trial = 0; trial < 40; ++trial) {
    const int64_t rows = random.pick({1, 4, 7, 260});
    const int64_t columns = random.pick({1, 2, 17, 70});
    const int64_t depth = random.pick({0, 1, 5, 131});
    const Tensor a = random.operand({2, rows, depth}, DType::kInt64);
    const Tensor b = random.operand({2, depth, columns}, DType::kInt64);
    const std::vector<uint64_t> left = elements<uint64_t>(a);
    const std::vector<uint64_t> right = elements<uint64_t>(b);
    std::vector<uint64_t> wanted(2 * rows * columns);
    for (int64_t at = 0; at < std::ssize(wanted); ++at) {
      for (int64_t k = 0; k < depth; ++k)
        wanted[at] += left[at / columns * depth + k] *
                      right[(at / columns / rows * depth + k) * columns + at % columns];
    }
    for_each_simd_level([&] {
      HeapContext context(three_threads());
      const Tensor out = random.tensor({2, rows, columns}, DType::kInt64);
      wide_gemm<int64_t>(context, view_of(a), view_of(b), view_of(out));
      ASSERT_EQ(elements<uint64_t>(out), wanted) << trial;
    });
  }
}

}  // namespace
}  // namespace taper::kernels
