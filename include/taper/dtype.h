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
  kComplex64,
  kComplex128,
  kUInt16,
  kUInt32,
  kFloat8E4M3FN,
  kFloat8E5M2,
  kFloat8E4M3FNUZ,
  kFloat8E5M2FNUZ,
  kFloat8E8M0FNU,
};

// PyTorch's spelling, as in "float32".
std::string_view dtype_name(DType dtype);

size_t element_size(DType dtype);

// The DType of a C++ type, std::complex included. The 16-bit and 8-bit floats have none: reach their bits
// through Tensor::data.
template <class T>
consteval DType dtype_of() {
  using U = std::remove_const_t<T>;
  constexpr bool kIsComplex = requires(U z) { z.imag(); };
  static_assert(
      kIsComplex ? sizeof(U) <= 16 : std::is_arithmetic_v<U> && sizeof(U) <= (std::is_signed_v<U> ? 8 : 4),
      "this C++ type is not a tensor element type");
  if constexpr (kIsComplex) return sizeof(U) == 8 ? DType::kComplex64 : DType::kComplex128;
  if constexpr (std::is_same_v<U, bool>) return DType::kBool;
  if constexpr (std::is_floating_point_v<U>) return sizeof(U) == 4 ? DType::kFloat32 : DType::kFloat64;
  if (sizeof(U) == 1) return std::is_signed_v<U> ? DType::kInt8 : DType::kUInt8;
  if (sizeof(U) == 2) return std::is_signed_v<U> ? DType::kInt16 : DType::kUInt16;
  if (sizeof(U) == 4) return std::is_signed_v<U> ? DType::kInt32 : DType::kUInt32;
  return DType::kInt64;
}

}  // namespace taper
