#include "kernels/products/half_gemm.h"

#include "kernels/products.h"

namespace taper::kernels {
namespace {

void check_half_product(Random& random, const WeightFormat& format, DType stored, int64_t rows,
                        int64_t columns, int64_t depth) {
  SCOPED_TRACE(testing::PrintToString(std::tuple(rows, columns, depth)));
  const Tensor spaced = random.tensor({rows, depth + 3});
  const Tensor x = strided(spaced, {rows, depth}, {depth + 3, 1});
  const Tensor weights = random.tensor({columns, depth});
  round_to_half(weights, stored);
  const RandomEpilogue epilogue(random, {rows, columns});
  for_each_simd_level([&] {
    const Tensor seen = random.tensor({rows, depth + 3});
    std::ranges::copy(elements(spaced), floats_of(seen));
    if (&format == &kBFloat16Matrix &&
        (pair_tiles(host_cpu()) != nullptr || matrix_unit(host_cpu()) != nullptr))
      round_to_half(seen, stored);
    std::vector<double> sums(rows * columns);
    for (int64_t at = 0; at < rows * columns; ++at)
      sums[at] = dot_product(floats_of(seen) + at / columns * (depth + 3),
                             floats_of(weights) + at % columns * depth, depth);
    expect_layer(format, {depth, columns}, x, random.relayout(weights), epilogue.steps(), {rows, columns},
                 epilogue.applied_to(sums), 1e-4, stored);
  });
}

TEST(HalfGemm, EqualsThePlainLoopOnWhatItRounds) {
  Random random;
  for (int trial = 0; trial < 80; ++trial) {
    const bool is_deep = trial % 16 == 0;
    const auto rows = is_deep ? trial / 16 * 7 + 1 : random.pick<int64_t>({0, 1, 1, 1, 2, 5, 8, 23, 31, 245});
    const auto columns = random.pick<int64_t>({1, 7, 17, 40, 64, 141});
    const auto depth = is_deep ? 1061 : random.pick<int64_t>({0, 1, 2, 15, 33});
    check_half_product(random, kHalfMatrix, trial % 3 == 0 ? DType::kBFloat16 : DType::kFloat16, rows,
                       columns, depth);
    in_each_bfloat16_way(
        [&] { check_half_product(random, kBFloat16Matrix, DType::kBFloat16, rows, columns, depth); });
  }
}

TEST(HalfGemm, RecurrentStepsEqualThePlainLoop) {
  Random random;
  const WeightFormat& format = kBFloat16OrFloatSteps;
  for (const auto& [rows, columns, depth] :
       {std::array<int64_t, 3>{1, 600, 70}, {5, 19, 33}, {40, 140, 128}}) {
    const Tensor x = random.tensor({rows, depth});
    const Tensor weights = random.tensor({columns, depth});
    round_to_half(x, DType::kBFloat16);
    round_to_half(weights, DType::kBFloat16);
    std::vector<double> sums(rows * columns);
    for (int64_t at = 0; at < rows * columns; ++at)
      sums[at] =
          dot_product(floats_of(x) + at / columns * depth, floats_of(weights) + at % columns * depth, depth);
    const WeightShape shape = {depth, columns};
    Product product{.rows = rows,
                    .columns = columns,
                    .depth = depth,
                    .a = floats_of(x),
                    .a_stride = depth,
                    .out_stride = columns};
    const auto check = [&] {
      const WeightFormat& way = format.on(host_cpu(), shape);
      const Tensor packed = random.tensor({way.packed_size(shape)});
      const Tensor spare = random.tensor({format.spare_floats(product.rows, product.depth)});
      HeapContext packing;
      way.pack(packing, shape, view_of(weights), floats_of(packed));
      product.b = floats_of(packed);
      expect_result({product.rows, product.columns}, sums, 1e-4, [&](Context& context, const View& out) {
        product.out = out.as<float>();
        way.multiply(context.cpu, &context, product, floats_of(spare));
      });
    };
    in_each_bfloat16_way([&] { for_each_simd_level(check); });
  }
}

}  // namespace
}  // namespace taper::kernels
