// The conversions of core/half.h on vectors. Highway's own truncate to bfloat16, and are right for float16's
// infinities, NaN and rounding only where the CPU converts.
#pragma once

#include "kernels/simd/floats.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {

using Words = hn::Vec<hn::ScalableTag<int32_t>>;
inline constexpr hn::Rebind<int16_t, hn::ScalableTag<float>> kHalves;
using Halves = hn::Vec<hn::Rebind<int16_t, hn::ScalableTag<float>>>;

HWY_INLINE Words word(int32_t value) { return hn::Set(kInts, value); }

// Drops the low bits, rounding to nearest even.
template <int Bits>
HWY_INLINE Words round_off(Words bits) {
  const Words odd = hn::And(hn::ShiftRight<Bits>(bits), word(1));
  return hn::ShiftRight<Bits>(hn::Add(hn::Add(bits, word((1 << (Bits - 1)) - 1)), odd));
}

HWY_INLINE Floats widen_bfloat16(Halves bits) {
  return hn::BitCast(kFloats, hn::ShiftLeft<16>(hn::PromoteTo(kInts, bits)));
}

// With the sign extended.
HWY_INLINE Words bfloat16_bits(Floats x) {
  return hn::IfThenElse(hn::RebindMask(kInts, hn::IsNaN(x)), word(0x7FC0),
                        round_off<16>(hn::BitCast(kInts, x)));
}

HWY_INLINE Halves narrow_to_bfloat16(Floats x) { return hn::DemoteTo(kHalves, bfloat16_bits(x)); }

#if TAPER_IS_PLAINEST

HWY_INLINE Floats widen_float16(Halves bits) {
  const Words extended = hn::PromoteTo(kInts, bits);
  const Words moved = hn::AndNot(word(0x70000000), hn::ShiftLeft<13>(extended));
  const Floats finite = hn::Mul(hn::BitCast(kFloats, moved), splat(0x1p112F));
  return hn::Or(finite, hn::IfThenElseZero(hn::Ge(hn::Abs(finite), splat(65536.0F)), hn::Inf(kFloats)));
}

HWY_INLINE Halves narrow_to_float16(Floats x) {
  const Floats size = at_most(hn::Abs(x), splat(65536.0F));
  const Words normal = round_off<13>(hn::Sub(hn::BitCast(kInts, size), word(112 << 23)));
  const Words subnormal =
      hn::Sub(hn::BitCast(kInts, hn::Add(size, splat(0.5F))), hn::BitCast(kInts, splat(0.5F)));
  const Words number =
      hn::IfThenElse(hn::RebindMask(kInts, hn::Lt(size, splat(0x1p-14F))), subnormal, normal);
  const Words rounded = hn::IfThenElse(hn::RebindMask(kInts, hn::IsNaN(x)), word(0x7E00), number);
  const Words sign = hn::ShiftLeft<15>(hn::BroadcastSignBit(hn::BitCast(kInts, x)));
  return hn::DemoteTo(kHalves, hn::Or(rounded, sign));
}

#else

inline constexpr hn::Rebind<hwy::float16_t, hn::ScalableTag<float>> kFloat16s;

HWY_INLINE Floats widen_float16(Halves bits) { return hn::PromoteTo(kFloats, hn::BitCast(kFloat16s, bits)); }
HWY_INLINE Halves narrow_to_float16(Floats x) { return hn::BitCast(kHalves, hn::DemoteTo(kFloat16s, x)); }

#endif

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();
