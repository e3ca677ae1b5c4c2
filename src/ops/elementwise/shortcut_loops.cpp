#include "kernels/elementwise/float_loops.h"
#include "ops/elementwise/granular.h"
#include "ops/elementwise/shortcuts.h"

namespace taper {
namespace {

template <class T>
T either_bits(T a, T b) {
  return a | b;
}

template <class T>
T differing_bits(T a, T b) {
  return a ^ b;
}

int64_t sign_of_long(int64_t x) { return x >> 63 | static_cast<int64_t>(-static_cast<uint64_t>(x) >> 63); }
uint8_t sign_of_byte(uint8_t x) { return x != 0 ? 1 : 0; }

}  // namespace

extern constexpr Loop kTruncFloat32 = simd_loop(kTrunc, kernels::trunc_loop);
extern constexpr Loop kSignFloat32 = simd_loop(kSign, kernels::sign_loop);
extern constexpr Loop kSignInt64 = granular<sign_of_long>(kSign, DType::kInt64, DType::kInt64);
extern constexpr Loop kSignUInt8 = granular<sign_of_byte>(kSign, DType::kUInt8, DType::kUInt8);
extern constexpr Loop kCopySignFloat32 = simd_loop(kCopySign, kernels::copysign_loop);
extern constexpr Loop kLerpFloat32 = simd_loop(kLerp, kernels::lerp_loop);
extern constexpr Loop kExp2Float32 = simd_loop(kExp2, kernels::exp2_loop);
extern constexpr Loop kBitOrInt64 = granular<either_bits<int64_t>>(kBitOr, DType::kInt64, DType::kInt64);
extern constexpr Loop kBitOrUInt8 = granular<either_bits<uint8_t>>(kBitOr, DType::kUInt8, DType::kUInt8);
extern constexpr Loop kBitXorInt64 = granular<differing_bits<int64_t>>(kBitXor, DType::kInt64, DType::kInt64);
extern constexpr Loop kBitXorUInt8 = granular<differing_bits<uint8_t>>(kBitXor, DType::kUInt8, DType::kUInt8);

}  // namespace taper
