#include "kernels/products/stored_rows.h"

#include "kernels/products.h"

namespace taper::kernels {
namespace {

// Random codes or halves, and the floats that they stand for.
struct StoredMatrix {
  StoredMatrix(Random& random, int bits, DType dtype, int64_t columns, int64_t depth)
      : stored(random.tensor({columns, bits == 4 ? depth / 2 : depth}, dtype)),
        scales(random.tensor({columns, depth / kStoredGroup}, DType::kBFloat16)) {
    auto* const steps = view_of(scales).as<uint16_t>();
    for (int64_t at = 0; at < scales.numel(); ++at)
      steps[at] = to_bfloat16(random.real() / (bits == 4 ? 8 : 128));
    const View view = view_of(stored);
    for (int64_t at = 0; at < columns * depth; ++at) {
      if (bits == 16) {
        const float weight = static_cast<float>(random.integer(-64, 64)) / 64;
        view.as<uint16_t>()[at] = dtype == DType::kFloat16 ? to_float16(weight) : to_bfloat16(weight);
        floats.push_back(weight);
        continue;
      }
      const int code = bits == 8
                           ? int{view.as<int8_t>()[at]}
                           : (view.as<uint8_t>()[at / 32 * 16 + at % 16] >> (at % 32 / 16 * 4) & 15) - 8;
      floats.push_back(static_cast<float>(code) * from_bfloat16(steps[at / kStoredGroup]));
    }
  }

  Tensor stored;
  Tensor scales;
  std::vector<float> floats;
};

void expect_products(const WeightFormat& format, int bits, DType dtype) {
  Random random;
  for (const int64_t rows : {0, 1, 2, 3, 4, 6, 7, 30, 250}) {
    const int64_t columns = rows > 99 ? 37 : random.pick({1, 37, 300});
    const int64_t depth = rows > 99    ? 96
                          : bits == 16 ? random.pick({16, 80, 816})
                                       : random.pick({32, 160, 800});
    SCOPED_TRACE(testing::PrintToString(Shape{rows, columns, depth}));
    const StoredMatrix weights(random, bits, dtype, columns, depth);
    // Steps that bfloat16 and a group's bytes both hold.
    const Tensor x = random.tensor({rows, depth});
    for (int64_t at = 0; at < x.numel(); ++at)
      floats_of(x)[at] = static_cast<float>(at % kStoredGroup == 5 ? 127 : random.integer(-127, 127)) / 512;
    std::vector<double> sums(rows * columns);
    for (int64_t at = 0; at < std::ssize(sums); ++at)
      sums[at] =
          dot_product(floats_of(x) + at / columns * depth, &weights.floats[at % columns * depth], depth);
    const RandomEpilogue epilogue(random, {rows, columns});
    for_each_simd_level([&] {
      expect_result({rows, columns}, epilogue.applied_to(sums), 5e-4, [&](Context& context, const View& out) {
        format.run(context, {{depth, columns},
                             view_of(x),
                             view_of(weights.stored),
                             view_of(weights.scales),
                             epilogue.steps(),
                             out});
      });
    });
  }
}

TEST(StoredRows, HalvesEqualThePlainLoop) {
  expect_products(kHalfRows, 16, DType::kFloat16);
  expect_products(kHalfRows, 16, DType::kBFloat16);
  in_each_bfloat16_way([] { expect_products(kBFloat16Rows, 16, DType::kBFloat16); });
}

TEST(StoredRows, CodesEqualThePlainLoop) {
  expect_products(kInt8Groups, 8, DType::kInt8);
  expect_products(kInt8GroupsInShorts, 8, DType::kInt8);
  expect_products(kInt4Groups, 4, DType::kUInt8);
}

}  // namespace
}  // namespace taper::kernels
