#include "core/dtype.h"

#include <algorithm>
#include <array>

namespace taper {
namespace {

struct Description {
  std::array<char, 11> name;
  uint8_t size;
};

constexpr std::array<Description, kDTypeCount + 2> kDescriptions = {{
    {{"bool"}, 1},
    {{"uint8"}, 1},
    {{"int8"}, 1},
    {{"int16"}, 2},
    {{"int32"}, 4},
    {{"int64"}, 8},
    {{"float16"}, 2},
    {{"bfloat16"}, 2},
    {{"float32"}, 4},
    {{"float64"}, 8},
    {{"complex64"}, 8},
    {{"complex128"}, 16},
}};

}  // namespace

std::string_view dtype_name(DType dtype) { return kDescriptions[static_cast<size_t>(dtype)].name.data(); }

size_t element_size(DType dtype) { return kDescriptions[static_cast<size_t>(dtype)].size; }

DType promote(DType a, DType b) {
  const auto [low, high] = std::minmax(a, b);
  // In these pairs, neither type holds the other's values.
  if (low == DType::kUInt8 && high == DType::kInt8) return DType::kInt16;
  if (low == DType::kFloat16 && high == DType::kBFloat16) return DType::kFloat32;
  if (low == DType::kFloat64 && high == kComplex64) return kComplex128;
  return high;
}

}  // namespace taper
