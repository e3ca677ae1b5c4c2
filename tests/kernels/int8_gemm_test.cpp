#include <cmath>

#include "kernels/products.h"

namespace taper::kernels {
namespace {

// Whole numbers with 127 or -127 in each row, which quantising leaves as they are.
Tensor whole_numbers(Random& random, int64_t rows, int64_t depth, bool all_extreme) {
  Tensor tensor = random.tensor({rows, depth});
  auto* values = view_of(tensor).as<float>();
  for (int64_t at = 0; at < rows * depth; ++at) {
    const bool extreme = all_extreme || at % depth == at / depth % depth;
    values[at] = static_cast<float>(extreme ? (at / depth % 2 * 254) - 127 : random.integer(-127, 127));
  }
  return tensor;
}

TEST(Int8Gemm, IsExactOnWholeNumbersEvenWhereSixteenBitsWouldSaturate) {
  Random random;
  for (int trial = 0; trial < 24; ++trial) {
    const auto rows = random.pick<int64_t>({1, 1, 2, 7, 15, 245});
    const auto columns = random.pick<int64_t>({1, 17, 64, 213});
    const auto depth = random.pick<int64_t>({1, 3, 16, 70});
    const Tensor x = whole_numbers(random, rows, depth, trial % 3 == 0);
    const Tensor weights = whole_numbers(random, columns, depth, trial % 3 == 0);
    const std::vector<float> bias = elements(whole_numbers(random, 1, columns, false));
    const std::vector<float> residual = elements(whole_numbers(random, rows, columns, false));
    const std::array terms = {Term{bias.data(), 0, false}, Term{residual.data(), columns, false}};
    const Epilogue epilogue{terms, trial % 2 == 0 ? -kInf : 0};
    const std::vector<float> a = elements(x);
    const std::vector<float> b = elements(weights);
    std::vector<double> expected(residual.begin(), residual.end());
    for (int64_t at = 0; at < rows * columns; ++at) {
      for (int64_t k = 0; k < depth; ++k)
        expected[at] += a[at / columns * depth + k] * b[at % columns * depth + k];
      expected[at] = std::max<double>(expected[at] + bias[at % columns], epilogue.min);
    }
    for_each_simd_level([&] {
      for (const bool without_vnni : {true, false}) {
        limit_cpu_features(simd_level().needs | (without_vnni ? 0 : simd_level().extras));
        expect_layer(kInt8Matrix, {depth, columns}, x, random.relayout(weights), epilogue, {rows, columns},
                     expected, 0);
      }
    });
  }
}

TEST(Int8Gemm, ScalesEachRowAloneAndTurnsWhatIsNotFiniteIntoNaN) {
  Random random;
  const Tensor x = random.tensor({5, 2});
  const Tensor weights = random.tensor({1, 2});
  std::ranges::copy(std::initializer_list<float>{0, 0, 1e-20F, 1e-20F, 1e20F, -1e20F, 1, kNaN, -kInf, 1},
                    view_of(x).as<float>());
  std::ranges::copy(std::initializer_list<float>{3, 0}, view_of(weights).as<float>());
  for_each_simd_level([&] {
    const Tensor packed = random.tensor({kInt8Matrix.packed_size({2, 1})});
    const Tensor out = random.tensor({5, 1});
    HeapContext context;
    kInt8Matrix.pack(context, {2, 1}, view_of(weights), floats_of(packed));
    kInt8Matrix.run(context, {{2, 1}, view_of(x), view_of(packed), {}, {}, view_of(out)});
    EXPECT_TRUE(all_close(elements(out), {0, 3e-20, 3e20, kNaN, kNaN}, 1e-6, 0));
  });
}

}  // namespace
}  // namespace taper::kernels
