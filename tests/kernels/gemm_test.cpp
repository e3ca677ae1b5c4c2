#include "kernels/products/gemm.h"

#include "kernels/products.h"

namespace taper::kernels {
namespace {

void check_gemm(Random& random, int64_t rows, int64_t columns, int64_t depth, bool with_nan = false) {
  SCOPED_TRACE(testing::PrintToString(Shape{rows, columns, depth}));
  const int64_t stride = depth + random.pick({0, 3});
  const Tensor x = strided(random.tensor({rows, stride}), {rows, depth}, {stride, 1});
  if (with_nan) floats_of(x)[0] = kNaN;
  const Tensor dense = random.tensor({columns, depth});
  const Tensor weights = random.pick({true, false}) ? dense : random.relayout(dense);
  const RandomEpilogue epilogue(random, {rows, columns});
  std::vector<double> sums(rows * columns);
  for (int64_t i = 0; i < rows * columns; ++i) {
    sums[i] = dot_product(floats_of(x) + i / columns * stride, floats_of(dense) + i % columns * depth, depth);
  }
  for_each_simd_level([&] {
    expect_layer(kFloatMatrix, {depth, columns}, x, weights, epilogue.steps(), {rows, columns},
                 epilogue.applied_to(sums), 5e-5);
  });
}

TEST(Gemm, EqualsThePlainLoopAtEveryRemainder) {
  Random random;
  for (int64_t rows = 0; rows <= 14; ++rows) {
    for (const int64_t columns : {0, 1, 8, 13, 16, 24, 32, 47, 64, 96, 128, 147, 271}) {
      check_gemm(random, rows, columns, random.pick({0, 1, 3, 4, 9, 17}));
    }
  }
}

TEST(Gemm, EqualsThePlainLoopAcrossBlocksAndTasks) {
  Random random;
  for (const int64_t columns : {3, 10, 530}) check_gemm(random, 1, columns, 1103);
  check_gemm(random, 13, 131, 513);
  check_gemm(random, 61, 70, 600);
  check_gemm(random, 13, 35, 1100);
  for (const int64_t rows : {1, 7}) check_gemm(random, rows, 128, 16500);
  check_gemm(random, 499, 21, 70);
  check_gemm(random, 245, 260, 20);
}

TEST(Gemm, KeepsANaNThroughItsEpilogue) {
  Random random;
  for (int trial = 0; trial < 20; ++trial) check_gemm(random, 7, 19, 5, true);
}

void check_batched_gemm(Random& random, const Shape& batch, int64_t rows, int64_t columns, int64_t depth) {
  const auto shape = [&](int64_t height, int64_t width) {
    Shape sizes = batch;
    sizes.insert(sizes.end(), {height, width});
    return sizes;
  };
  const auto operand = [&](const Shape& sizes) {
    return random.pick({true, false}) ? random.tensor(sizes) : random.operand(sizes);
  };
  SCOPED_TRACE(testing::PrintToString(shape(rows, columns)) + " over " + std::to_string(depth));
  const Tensor a = operand(shape(rows, depth));
  const Tensor b = operand(shape(depth, columns));
  const std::vector<float> left = elements(a);
  const std::vector<float> right = elements(b);
  std::vector<double> expected(random.tensor(shape(rows, columns)).numel());
  for (int64_t i = 0; i < std::ssize(expected) && depth > 0; ++i) {
    const int64_t row = i / columns;
    expected[i] =
        dot_product(&left[row * depth], &right[row / rows * depth * columns + i % columns], depth, columns);
  }
  for_each_simd_level([&] {
    expect_result(shape(rows, columns), expected, 5e-5, [&](Context& context, const View& out) {
      batched_gemm(context, view_of(a), view_of(b), out);
    });
  });
}

TEST(BatchedGemm, EqualsThePlainLoopInAnyLayout) {
  Random random;
  for (int trial = 0; trial < 150; ++trial) {
    const Shape batch = random.shape(2, 6);
    const int64_t rows = random.pick({0, 1, 2, 7, 8, 19});
    const int64_t columns = random.pick({0, 1, 5, 8, 16, 33, 80});
    check_batched_gemm(random, batch, rows, columns, random.pick({0, 1, 4, 7, 18}));
  }
}

TEST(BatchedGemm, EqualsThePlainLoopAcrossBlocksAndTasks) {
  Random random;
  for (int trial = 0; trial < 3; ++trial) {
    check_batched_gemm(random, {}, 250, 35, 60);
    check_batched_gemm(random, {}, 1, 528, 520);
    check_batched_gemm(random, {2}, 8, 144, 530);
    check_batched_gemm(random, {}, 13, 530, 9);
    check_batched_gemm(random, {2}, 14, 300, 40);
    check_batched_gemm(random, {4, 32}, 8, 8, 64);
  }
}

}  // namespace
}  // namespace taper::kernels
