#include "core/dtype.h"

#include <gtest/gtest.h>

#include <array>
#include <complex>
#include <string>

#include "core/element.h"

namespace taper {
namespace {

TEST(DTypes, PromoteAsInPyTorch) {
  // torch.promote_types, with each type as its hexadecimal digit in DType's order, and '-' where it refuses.
  const std::array<std::string, 14> table = {
      "0123456789ab--", "1133456789ab--", "2323456789ab--", "3333456789ab--", "4444456789ab--",
      "5555556789ab--", "6666666889ab66", "7777778789ab77", "8888888889ab88", "9999999999bb99",
      "aaaaaaaaabab--", "bbbbbbbbbbbb--", "------6789--c-", "------6789---d"};
  for (size_t a = 0; a < table.size(); ++a) {
    for (size_t b = 0; b < table.size(); ++b) {
      if (table[a][b] == '-') continue;
      const DType promoted = promote(static_cast<DType>(a), static_cast<DType>(b));
      EXPECT_EQ("0123456789abcd"[static_cast<size_t>(promoted)], table[a][b]) << a << " with " << b;
    }
  }
}

TEST(DTypes, AreFoundByEachOfTheirSpellings) {
  for (const DTypeTraits& row : kDTypes) {
    for (const Spelling spelling :
         {Spelling::kPython, Spelling::kScalarType, Spelling::kSafetensors, Spelling::kNpy}) {
      const std::string_view word = spell(row.dtype, spelling);
      EXPECT_EQ(dtype_spelt(word, spelling), word.empty() ? std::nullopt : std::optional(row.dtype)) << word;
    }
  }
}

TEST(DTypes, HoldEachIntegerUpToTheirLimitsAndNoOther) {
  for (const DTypeTraits& row : kDTypes) {
    if (is_float(row.dtype)) continue;
    const Tensor tensor = Tensor::empty(row.dtype, {});
    for (const int64_t whole : {lowest_integer(row.dtype), highest_integer(row.dtype)}) {
      ASSERT_TRUE(write_element(tensor, 0, Number(whole)));
      EXPECT_EQ(read_element(tensor, 0).whole, whole);
      const auto limit = static_cast<double>(whole);
      const double outwards = whole > 0 ? INFINITY : -INFINITY;
      const double beyond =
          row.dtype == DType::kInt64 ? std::nextafter(limit, outwards) : limit + std::copysign(1, outwards);
      EXPECT_FALSE(write_element(tensor, 0, Number(beyond)));
      EXPECT_FALSE(write_element(tensor, 0, Number(0.5)));
    }
  }
  EXPECT_EQ(Number(0x1p63).whole, std::nullopt);
  EXPECT_EQ(highest_integer(DType::kUInt32), UINT32_MAX);
  EXPECT_EQ(lowest_integer(DType::kInt64), INT64_MIN);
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
  expect(dtype_of<std::complex<float>>(), "complex64", 8, Category::kFloat, DType::kComplex64);
  expect(dtype_of<std::complex<double>>(), "complex128", 16, Category::kFloat, DType::kComplex128);
  expect(dtype_of<uint16_t>(), "uint16", 2, Category::kInteger, DType::kInt64);
  expect(dtype_of<uint32_t>(), "uint32", 4, Category::kInteger, DType::kInt64);
  expect(DType::kFloat8E5M2, "float8_e5m2", 1, Category::kFloat, DType::kFloat32);
}

}  // namespace
}  // namespace taper
