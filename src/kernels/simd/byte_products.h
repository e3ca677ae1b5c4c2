// The steps of a product of bytes.
#pragma once

#include "kernels/simd/bytes.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {

inline constexpr hn::Repartition<int16_t, hn::ScalableTag<int32_t>> kShorts;

// Highway 1.0 lacks these. Each takes four unsigned bytes in a lane of `a`, and signed ones in
// `b`.

// Sums of neighbouring products, which saturate at 16 bits.
HWY_INLINE Ints pair_sums(Ints a, Ints b) {
#if HWY_TARGET == HWY_AVX3
  return Ints{_mm512_maddubs_epi16(a.raw, b.raw)};
#elif HWY_TARGET == HWY_AVX2
  return Ints{_mm256_maddubs_epi16(a.raw, b.raw)};
#elif HWY_ARCH_X86
  return Ints{_mm_maddubs_epi16(a.raw, b.raw)};
#else
  const auto x = hn::BitCast(hn::RebindToUnsigned<decltype(kShorts)>(), a);
  const auto y = hn::BitCast(kShorts, b);
  const auto even = hn::Mul(hn::BitCast(kShorts, hn::ShiftRight<8>(hn::ShiftLeft<8>(x))),
                            hn::ShiftRight<8>(hn::ShiftLeft<8>(y)));
  return hn::BitCast(
      kInts, hn::Add(even, hn::Mul(hn::BitCast(kShorts, hn::ShiftRight<8>(x)), hn::ShiftRight<8>(y))));
#endif
}

// Each lane's two products of 16-bit halves, added up.
HWY_INLINE Ints half_products(Ints a, Ints b) {
#if HWY_TARGET == HWY_AVX3
  return Ints{_mm512_madd_epi16(a.raw, b.raw)};
#elif HWY_TARGET == HWY_AVX2
  return Ints{_mm256_madd_epi16(a.raw, b.raw)};
#elif HWY_ARCH_X86
  return Ints{_mm_madd_epi16(a.raw, b.raw)};
#elif HWY_ARCH_WASM
  return Ints{wasm_i32x4_dot_i16x8(a.raw, b.raw)};
#elif HWY_TARGET == HWY_EMU128
  const auto low = [](Ints pairs) { return hn::ShiftRight<16>(hn::ShiftLeft<16>(pairs)); };
  return hn::Add(hn::Mul(low(a), low(b)), hn::Mul(hn::ShiftRight<16>(a), hn::ShiftRight<16>(b)));
#else
  const int16x8_t x = hn::BitCast(kShorts, a).raw;
  const int16x8_t y = hn::BitCast(kShorts, b).raw;
  const int32x4x2_t pairs =
      vuzpq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)), vmull_s16(vget_high_s16(x), vget_high_s16(y)));
  return Ints(vaddq_s32(pairs.val[0], pairs.val[1]));
#endif
}

HWY_INLINE Ints sum_of_halves(Ints pairs) {
#if HWY_TARGET != HWY_NEON
  return half_products(pairs, hn::Set(kInts, 0x00010001));
#else
  return Ints(vpaddlq_s16(hn::BitCast(kShorts, pairs).raw));
#endif
}

// Left to itself, the compiler gathers a tile's products before it adds them, and moves each sum between
// registers.
template <int kBits>
HWY_INLINE Ints add_in_place(Ints sums, Ints terms) {
#if HWY_ARCH_X86 && HWY_TARGET <= HWY_AVX2
  auto raw = sums.raw;
  if constexpr (kBits == 16) asm volatile("vpaddw %1, %0, %0" : "+v"(raw) : "v"(terms.raw));
  if constexpr (kBits == 32) asm volatile("vpaddd %1, %0, %0" : "+v"(raw) : "v"(terms.raw));
  return Ints{raw};
#else
  return kBits == 32 ? hn::Add(sums, terms)
                     : hn::BitCast(kInts, hn::Add(hn::BitCast(kShorts, sums), hn::BitCast(kShorts, terms)));
#endif
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();
