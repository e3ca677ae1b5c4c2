#include "core/dtype.h"

#include <gtest/gtest.h>

#include <array>
#include <string>

namespace taper {
namespace {

TEST(DTypes, PromoteAsInPyTorch) {
  // torch.promote_types, with each type as its digit in DType's order.
  const std::array<std::string, kDTypeCount> table = {"0123456789", "1133456789", "2323456789", "3333456789",
                                                      "4444456789", "5555556789", "6666666889", "7777778789",
                                                      "8888888889", "9999999999"};
  for (int a = 0; a < kDTypeCount; ++a) {
    for (int b = 0; b < kDTypeCount; ++b) {
      EXPECT_EQ(static_cast<int>(promote(static_cast<DType>(a), static_cast<DType>(b))), table[a][b] - '0')
          << a << b;
    }
  }
}

TEST(DTypes, HaveANameASizeACategoryAndAComputeType) {
  const auto expect = [](DType dtype, const char* name, size_t size, Category kind, DType computed) {
    EXPECT_EQ(dtype_name(dtype), name);
    EXPECT_EQ(element_size(dtype), size) << name;
    EXPECT_EQ(category(dtype), kind) << name;
    EXPECT_EQ(compute_type(dtype), computed) << name;
  };
  expect(dtype_of<bool>(), "bool", 1, Category::kBool, DType::kInt64);
  expect(dtype_of<uint8_t>(), "uint8", 1, Category::kInteger, DType::kInt64);
  expect(dtype_of<int8_t>(), "int8", 1, Category::kInteger, DType::kInt64);
  expect(dtype_of<int16_t>(), "int16", 2, Category::kInteger, DType::kInt64);
  expect(dtype_of<int32_t>(), "int32", 4, Category::kInteger, DType::kInt64);
  expect(dtype_of<const int64_t>(), "int64", 8, Category::kInteger, DType::kInt64);
  expect(DType::kFloat16, "float16", 2, Category::kFloat, DType::kFloat32);
  expect(DType::kBFloat16, "bfloat16", 2, Category::kFloat, DType::kFloat32);
  expect(dtype_of<float>(), "float32", 4, Category::kFloat, DType::kFloat32);
  expect(dtype_of<double>(), "float64", 8, Category::kFloat, DType::kFloat64);
}

}  // namespace
}  // namespace taper
