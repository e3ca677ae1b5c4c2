// PyTorch's rules about element types.
#pragma once

#include "taper/dtype.h"

namespace taper {

inline constexpr int kDTypeCount = static_cast<int>(DType::kFloat64) + 1;

// Complex values exist only while a model is traced, and no Tensor holds them: see ops/elementwise/complex.h.
// They count as floats.
inline constexpr DType kComplex64{kDTypeCount};
inline constexpr DType kComplex128{kDTypeCount + 1};

constexpr bool is_complex(DType dtype) { return dtype >= kComplex64; }

constexpr DType complex_type(DType dtype) {
  return dtype == DType::kFloat64 || dtype == kComplex128 ? kComplex128 : kComplex64;
}

constexpr DType real_type(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == kComplex64 ? DType::kFloat32 : DType::kFloat64;
}

// In promotion, a higher category always wins.
enum class Category : uint8_t { kBool, kInteger, kFloat };

constexpr Category category(DType dtype) {
  if (dtype == DType::kBool) return Category::kBool;
  return dtype <= DType::kInt64 ? Category::kInteger : Category::kFloat;
}

constexpr bool is_float(DType dtype) { return category(dtype) == Category::kFloat; }
constexpr bool is_integer(DType dtype) { return category(dtype) == Category::kInteger; }

// torch.promote_types
DType promote(DType a, DType b);

// The type that arithmetic on `dtype` is carried out in: float32, float64 or int64.
constexpr DType compute_type(DType dtype) {
  if (!is_float(dtype)) return DType::kInt64;
  return dtype >= DType::kFloat64 ? dtype : DType::kFloat32;
}

}  // namespace taper
