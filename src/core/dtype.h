// What taper knows of each element type, and PyTorch's rules about them.
#pragma once

#include <array>
#include <optional>

#include "taper/dtype.h"

namespace taper {

// Who names a dtype in text.
enum class Spelling : uint8_t {
  kPython,       // float32
  kScalarType,   // Float, in operator lists and pickled storages
  kSafetensors,  // F32
  kNpy,          // f4
};

struct DTypeTraits {
  enum class Kind : uint8_t { kBool, kUnsigned, kSigned, kReal, kComplex };

  DType dtype;
  Kind kind;
  uint8_t bytes;
  uint8_t digits;         // binary ones, as std::numeric_limits counts them
  uint8_t exponent_bits;  // of a float
  uint8_t pt2_code;       // the ScalarType of the .pt2 schema
  uint8_t dlpack_code;
  const char* spellings;  // a word for each Spelling, which is empty where the format lacks the type
};

inline constexpr size_t kDTypeCount = 19;
extern const std::array<DTypeTraits, kDTypeCount> kDTypes;

inline const DTypeTraits& traits_of(DType dtype) { return kDTypes[static_cast<size_t>(dtype)]; }

std::string_view spell(DType dtype, Spelling spelling);
std::optional<DType> dtype_spelt(std::string_view word, Spelling spelling);

// In promotion, a higher category always wins. Complex numbers count as floats.
enum class Category : uint8_t { kBool, kInteger, kFloat };

Category category(DType dtype);
bool is_float(DType dtype);
bool is_integer(DType dtype);
bool is_complex(DType dtype);

// Whether PyTorch takes an index of this dtype for a mask.
constexpr bool is_mask_type(DType dtype) { return dtype == DType::kBool || dtype == DType::kUInt8; }

// The complex type that holds a float's values, and the type of a complex number's parts.
DType complex_type(DType dtype);
DType real_type(DType dtype);

// The limits of an integer type or of bool.
int64_t lowest_integer(DType dtype);
int64_t highest_integer(DType dtype);

// torch.promote_types. For the pairs that PyTorch refuses, it is the narrowest type that holds both.
DType promote(DType a, DType b);

// The type that arithmetic on `dtype` is carried out in: float32, float64 or int64. A complex type is its
// own.
DType compute_type(DType dtype);

}  // namespace taper
