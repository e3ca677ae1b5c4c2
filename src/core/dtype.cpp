#include "core/dtype.h"

#include <algorithm>

namespace taper {

using DTypeKind = DTypeTraits::Kind;

// NumPy has no bfloat16; the one from ml_dtypes is saved as "<V2".
constexpr std::array<DTypeTraits, kDTypeCount> kDTypes = {{
    {DType::kBool, DTypeKind::kBool, 1, 1, 0, 12, 6, "bool,Bool,BOOL,b1"},
    {DType::kUInt8, DTypeKind::kUnsigned, 1, 8, 0, 1, 1, "uint8,Byte,U8,u1"},
    {DType::kInt8, DTypeKind::kSigned, 1, 7, 0, 2, 0, "int8,Char,I8,i1"},
    {DType::kInt16, DTypeKind::kSigned, 2, 15, 0, 3, 0, "int16,Short,I16,i2"},
    {DType::kInt32, DTypeKind::kSigned, 4, 31, 0, 4, 0, "int32,Int,I32,i4"},
    {DType::kInt64, DTypeKind::kSigned, 8, 63, 0, 5, 0, "int64,Long,I64,i8"},
    {DType::kFloat16, DTypeKind::kReal, 2, 11, 5, 6, 2, "float16,Half,F16,f2"},
    {DType::kBFloat16, DTypeKind::kReal, 2, 8, 8, 13, 4, "bfloat16,BFloat16,BF16,V2"},
    {DType::kFloat32, DTypeKind::kReal, 4, 24, 8, 7, 2, "float32,Float,F32,f4"},
    {DType::kFloat64, DTypeKind::kReal, 8, 53, 11, 8, 2, "float64,Double,F64,f8"},
    {DType::kComplex64, DTypeKind::kComplex, 8, 24, 8, 10, 5, "complex64,ComplexFloat,C64,c8"},
    {DType::kComplex128, DTypeKind::kComplex, 16, 53, 11, 11, 5, "complex128,ComplexDouble,,c16"},
    {DType::kUInt16, DTypeKind::kUnsigned, 2, 16, 0, 28, 1, "uint16,UInt16,U16,u2"},
    {DType::kUInt32, DTypeKind::kUnsigned, 4, 32, 0, 34, 1, "uint32,UInt32,U32,u4"},
    {DType::kFloat8E4M3FN, DTypeKind::kReal, 1, 4, 4, 29, 10, "float8_e4m3fn,Float8_e4m3fn,F8_E4M3,"},
    {DType::kFloat8E5M2, DTypeKind::kReal, 1, 3, 5, 30, 12, "float8_e5m2,Float8_e5m2,F8_E5M2,"},
    {DType::kFloat8E4M3FNUZ, DTypeKind::kReal, 1, 4, 4, 31, 11,
     "float8_e4m3fnuz,Float8_e4m3fnuz,F8_E4M3FNUZ,"},
    {DType::kFloat8E5M2FNUZ, DTypeKind::kReal, 1, 3, 5, 32, 13,
     "float8_e5m2fnuz,Float8_e5m2fnuz,F8_E5M2FNUZ,"},
    {DType::kFloat8E8M0FNU, DTypeKind::kReal, 1, 1, 8, 33, 14, "float8_e8m0fnu,Float8_e8m0fnu,F8_E8M0,"},
}};

static_assert(std::ranges::all_of(kDTypes,
                                  [](const DTypeTraits& row) {
                                    return &row == &kDTypes[static_cast<size_t>(row.dtype)];
                                  }),
              "traits_of finds a row by the value of its DType");

namespace {

// Whether `wide` has the range and the precision of `other`, which is of its category.
bool holds(const DTypeTraits& wide, const DTypeTraits& other) {
  return wide.kind >= other.kind && wide.digits >= other.digits &&
         wide.exponent_bits >= other.exponent_bits && category(wide.dtype) == category(other.dtype);
}

}  // namespace

std::string_view spell(DType dtype, Spelling spelling) {
  const char* word = traits_of(dtype).spellings;
  for (auto skipped = static_cast<int>(spelling); skipped > 0; ++word) skipped -= *word == ',' ? 1 : 0;
  const char* end = word;
  while (*end != ',' && *end != '\0') ++end;
  return {word, end};
}

std::optional<DType> dtype_spelt(std::string_view word, Spelling spelling) {
  for (const DTypeTraits& row : kDTypes) {
    if (!word.empty() && spell(row.dtype, spelling) == word) return row.dtype;
  }
  return std::nullopt;
}

std::string_view dtype_name(DType dtype) { return spell(dtype, Spelling::kPython); }

// From a table of its own, which is all of these that a compiled model links.
size_t element_size(DType dtype) {
  static constexpr auto kBytes = [] {
    std::array<uint8_t, kDTypeCount> bytes{};
    std::ranges::transform(kDTypes, bytes.begin(), &DTypeTraits::bytes);
    return bytes;
  }();
  return kBytes[static_cast<size_t>(dtype)];
}

Category category(DType dtype) {
  if (dtype == DType::kBool) return Category::kBool;
  return is_float(dtype) ? Category::kFloat : Category::kInteger;
}

bool is_float(DType dtype) { return traits_of(dtype).exponent_bits > 0; }
bool is_integer(DType dtype) { return category(dtype) == Category::kInteger; }
bool is_complex(DType dtype) { return traits_of(dtype).kind == DTypeKind::kComplex; }

DType complex_type(DType dtype) { return promote(dtype, DType::kComplex64); }

DType real_type(DType dtype) {
  if (!is_complex(dtype)) return dtype;
  return dtype == DType::kComplex64 ? DType::kFloat32 : DType::kFloat64;
}

int64_t highest_integer(DType dtype) { return INT64_MAX >> (63 - traits_of(dtype).digits); }

int64_t lowest_integer(DType dtype) {
  return traits_of(dtype).kind == DTypeKind::kSigned ? -highest_integer(dtype) - 1 : 0;
}

DType promote(DType a, DType b) {
  if (a == b || category(a) != category(b)) return category(a) > category(b) ? a : b;
  const DTypeTraits* narrowest = nullptr;
  for (const DTypeTraits& row : kDTypes) {
    if (!holds(row, traits_of(a)) || !holds(row, traits_of(b))) continue;
    if (narrowest == nullptr || holds(*narrowest, row)) narrowest = &row;
  }
  return narrowest != nullptr ? narrowest->dtype : a;
}

DType compute_type(DType dtype) {
  if (!is_float(dtype)) return DType::kInt64;
  return element_size(dtype) < sizeof(float) ? DType::kFloat32 : dtype;
}

}  // namespace taper
