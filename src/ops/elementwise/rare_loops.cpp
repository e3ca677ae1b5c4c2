// The loops of the less common elementwise primitives.
#include "core/float8.h"
#include "graph/implement.h"
#include "kernels/elementwise/elements.h"
#include "kernels/elementwise/float_loops.h"
#include "kernels/elementwise/rare_elements.h"
#include "ops/elementwise/arithmetic.h"
#include "ops/elementwise/elementary.h"
#include "ops/elementwise/float_parts.h"
#include "ops/elementwise/granular.h"
#include "ops/elementwise/logic.h"
#include "ops/elementwise/promotion.h"

namespace taper {

namespace element = kernels::element;

namespace {

uint8_t sign_bit_of(uint32_t bits) { return bits >> 31; }

template <DType kDType>
float widened_float8(uint8_t bits) {
  return from_float8(bits, kDType);
}

template <DType kDType>
uint8_t narrowed_float8(float value) {
  return to_float8(value, kDType);
}

// C++ has no type for these, so their loops take and give bytes.
template <DType kDType>
constexpr Loop cast_from_float8() {
  Loop bytewise = loop<widened_float8<kDType>>(kCast);
  bytewise.dtype = kDType;
  return bytewise;
}

template <DType kDType>
constexpr Loop cast_to_float8() {
  Loop bytewise = loop<narrowed_float8<kDType>>(kCast);
  bytewise.result = kDType;
  return bytewise;
}

}  // namespace

extern constexpr Loop kAtan2Float32 = simd_loop(kAtan2, kernels::atan2_loop);
extern constexpr Loop kAtan2Float64 = loop<element::atan2<double>>(kAtan2);
extern constexpr Loop kHypotFloat32 = simd_loop(kHypot, kernels::hypot_loop);
extern constexpr Loop kHypotFloat64 = loop<element::hypot<double>>(kHypot);
extern constexpr Loop kLog2Float32 = simd_loop(kLog2, kernels::log2_loop);
extern constexpr Loop kLog2Float64 = loop<element::log2<double>>(kLog2);
extern constexpr Loop kLog10Float32 = simd_loop(kLog10, kernels::log10_loop);
extern constexpr Loop kLog10Float64 = loop<element::log10<double>>(kLog10);
extern constexpr Loop kErfcFloat32 = simd_loop(kErfc, kernels::erfc_loop);
extern constexpr Loop kErfcFloat64 = loop<element::erfc<double>>(kErfc);
extern constexpr Loop kErfinvFloat32 = simd_loop(kErfinv, kernels::erfinv_loop);
extern constexpr Loop kErfinvFloat64 = loop<element::erfinv<double>>(kErfinv);
extern constexpr Loop kSignBitFloat32 = granular<sign_bit_of>(kSignBit, DType::kFloat32, DType::kBool);
extern constexpr Loop kSignBitFloat64 = loop<element::sign_bit<double>>(kSignBit);
extern constexpr Loop kExponentFloat32 = loop<element::exponent<float>>(kExponent);
extern constexpr Loop kExponentFloat64 = loop<element::exponent<double>>(kExponent);
extern constexpr Loop kGcdInt64 = loop<element::gcd>(kGcd);
extern constexpr Loop kShiftLeftInt64 = loop<element::shift_left>(kShiftLeft);
extern constexpr Loop kShiftRightInt64 = loop<element::shift_right>(kShiftRight);

extern constexpr Loop kUInt16ToInt64 = loop<element::convert<uint16_t, int64_t>>(kCast);
extern constexpr Loop kInt64ToUInt16 = loop<element::convert<int64_t, uint16_t>>(kCast);
extern constexpr Loop kUInt32ToInt64 = loop<element::convert<uint32_t, int64_t>>(kCast);
extern constexpr Loop kInt64ToUInt32 = loop<element::convert<int64_t, uint32_t>>(kCast);
extern constexpr Loop kFloat8E4M3FNToFloat32 = cast_from_float8<DType::kFloat8E4M3FN>();
extern constexpr Loop kFloat32ToFloat8E4M3FN = cast_to_float8<DType::kFloat8E4M3FN>();
extern constexpr Loop kFloat8E5M2ToFloat32 = cast_from_float8<DType::kFloat8E5M2>();
extern constexpr Loop kFloat32ToFloat8E5M2 = cast_to_float8<DType::kFloat8E5M2>();
extern constexpr Loop kFloat8E4M3FNUZToFloat32 = cast_from_float8<DType::kFloat8E4M3FNUZ>();
extern constexpr Loop kFloat32ToFloat8E4M3FNUZ = cast_to_float8<DType::kFloat8E4M3FNUZ>();
extern constexpr Loop kFloat8E5M2FNUZToFloat32 = cast_from_float8<DType::kFloat8E5M2FNUZ>();
extern constexpr Loop kFloat32ToFloat8E5M2FNUZ = cast_to_float8<DType::kFloat8E5M2FNUZ>();
extern constexpr Loop kFloat8E8M0FNUToFloat32 = cast_from_float8<DType::kFloat8E8M0FNU>();
extern constexpr Loop kFloat32ToFloat8E8M0FNU = cast_to_float8<DType::kFloat8E8M0FNU>();

}  // namespace taper
