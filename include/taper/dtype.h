// The element types of tensors.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

namespace taper {

enum class DType : uint8_t {
  kBool,
  kUInt8,
  kInt8,
  kInt16,
  kInt32,
  kInt64,
  kFloat16,
  kBFloat16,
  kFloat32,
  kFloat64,
};

// PyTorch's spelling, as in "float32".
std::string_view dtype_name(DType dtype);

size_t element_size(DType dtype);

// The DType of a C++ type. The two half types have none: reach their bits through Tensor::data.
template <class T>
consteval DType dtype_of() {
  using U = std::remove_const_t<T>;
  static_assert(
      std::is_same_v<U, bool> || std::is_same_v<U, uint8_t> || (std::is_signed_v<U> && sizeof(U) <= 8),
      "this C++ type is not a tensor element type");
  if constexpr (std::is_same_v<U, bool>) return DType::kBool;
  if constexpr (std::is_same_v<U, uint8_t>) return DType::kUInt8;
  if constexpr (std::is_same_v<U, float>) return DType::kFloat32;
  if constexpr (std::is_same_v<U, double>) return DType::kFloat64;
  if (sizeof(U) == 1) return DType::kInt8;
  if (sizeof(U) == 2) return DType::kInt16;
  return sizeof(U) == 4 ? DType::kInt32 : DType::kInt64;
}

}  // namespace taper
