// Instructions that only some 64-bit Arm processors have: see CpuFeatures. They are assembly, so that the
// rest of the level does not need them. Those of tiles are volatile, since the compiler would otherwise load
// all their operands first, and run out of registers.
#pragma once

#include "kernels/simd/bytes.h"

#if HWY_ARCH_ARM_A64

// This holds for the rest of the file, so it also has what the compiler may have been told to use.
#define TAPER_LATER_ARM ".arch armv8.6-a+fp16+fp16fml+sha3+sve2\n"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {

HWY_INLINE Ints high_nibbles(Ints both) {
  return Ints(vreinterpretq_s32_u8(vshrq_n_u8(vreinterpretq_u8_s32(both.raw), 4)));
}

// Adds each lane's four products of signed bytes.
HWY_INLINE Ints add_dots(Ints sums, Ints a, Ints b) {
  asm(TAPER_LATER_ARM "sdot %0.4s, %1.16b, %2.16b" : "+w"(sums.raw) : "w"(a.raw), "w"(b.raw));
  return sums;
}

// The same with one lane of `b` for all.
template <int kLane>
HWY_INLINE Ints add_dots_with_lane(Ints sums, Ints a, Ints b) {
  asm volatile(TAPER_LATER_ARM "sdot %0.4s, %1.16b, %2.4b[%3]"
               : "+w"(sums.raw)
               : "w"(a.raw), "w"(b.raw), "i"(kLane));
  return sums;
}

// Adds the 2x2 products of two rows of eight bytes with two columns of signed ones.
template <bool kRowsAreSigned>
HWY_INLINE Ints add_matrix_product(Ints sums, Ints rows, Ints columns) {
  if constexpr (kRowsAreSigned) {
    asm volatile(TAPER_LATER_ARM "smmla %0.4s, %1.16b, %2.16b"
                 : "+w"(sums.raw)
                 : "w"(rows.raw), "w"(columns.raw));
  } else {
    asm volatile(TAPER_LATER_ARM "usmmla %0.4s, %1.16b, %2.16b"
                 : "+w"(sums.raw)
                 : "w"(rows.raw), "w"(columns.raw));
  }
  return sums;
}

// Adds each lane's two products of bfloat16s.
HWY_INLINE Floats add_bfloat16_dots(Floats sums, Floats a, Floats b) {
  asm volatile(TAPER_LATER_ARM "bfdot %0.4s, %1.8h, %2.8h" : "+w"(sums.raw) : "w"(a.raw), "w"(b.raw));
  return sums;
}

HWY_INLINE Floats round_to_bfloat16s(Floats low, Floats high) {
  asm(TAPER_LATER_ARM "bfcvtn %0.4h, %0.4s\nbfcvtn2 %0.8h, %1.4s" : "+&w"(low.raw) : "w"(high.raw));
  return low;
}

// Adds the products of the lower or the upper four float16s.
template <bool kUpper>
HWY_INLINE Floats add_float16_products(Floats sums, Ints a, Ints b) {
  if constexpr (kUpper) {
    asm(TAPER_LATER_ARM "fmlal2 %0.4s, %1.4h, %2.4h" : "+w"(sums.raw) : "w"(a.raw), "w"(b.raw));
  } else {
    asm(TAPER_LATER_ARM "fmlal %0.4s, %1.4h, %2.4h" : "+w"(sums.raw) : "w"(a.raw), "w"(b.raw));
  }
  return sums;
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();
#endif
