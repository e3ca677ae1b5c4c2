// Elementary functions of a vector of floats, good to a few units in the last place. NaN, infinities and
// signed zeros come out as in PyTorch. Unless it says otherwise, a polynomial is a minimax fit.
#pragma once

#include <limits>

#include "kernels/simd/floats.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL::math {

inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

// Adding this rounds a float below 2^22 to an integer, and leaves that integer in the low bits.
inline constexpr float kRounder = 0x1.8p23F;

inline constexpr float kLog2E = 1.44269504F;

// The high part has few bits, so that its product with an exponent is exact.
inline constexpr float kLn2High = 0x1.62Ep-1F;
inline constexpr float kLn2Low = 0x1.0BFBE8p-15F;

// Coefficients rise in degree.
template <class... Rest>
HWY_INLINE Floats polynomial([[maybe_unused]] Floats x, float first, Rest... rest) {
  if constexpr (sizeof...(rest) == 0) {
    return splat(first);
  } else {
    return hn::MulAdd(polynomial(x, rest...), x, splat(first));
  }
}

// exp(x) = 2^exponent * (1 + fraction).
struct ExpParts {
  Floats rounded;  // exponent + kRounder
  Floats exponent;
  Floats fraction;
};

// For |r| up to half of log(2).
HWY_INLINE Floats small_expm1(Floats r) {
  const Floats curve =
      polynomial(r, 0.49999994F, 0.166665196F, 0.0416683927F, 0.00836878084F, 0.00138144649F);
  return hn::MulAdd(hn::Mul(r, r), curve, r);
}

HWY_INLINE ExpParts exp_parts(Floats x) {
  const Floats rounded = hn::MulAdd(x, splat(kLog2E), splat(kRounder));
  const Floats exponent = hn::Sub(rounded, splat(kRounder));
  const Floats r = hn::NegMulAdd(exponent, splat(kLn2Low), hn::NegMulAdd(exponent, splat(kLn2High), x));
  return {rounded, exponent, small_expm1(r)};
}

// 2^n, for the n in [-126, 127] that the low nine bits hold.
HWY_INLINE Floats power_of_two(hn::Vec<hn::ScalableTag<int32_t>> n) {
  return hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::Add(n, hn::Set(kInts, 127))));
}

HWY_INLINE Floats exp(Floats x) {
  // Lanes that give 0 sit out, because underflow is slow on some CPUs and masked scores are full of -inf.
  const auto vanishes = hn::Lt(x, splat(-104.0F));
  const ExpParts parts = exp_parts(hn::IfThenZeroElse(vanishes, at_most(x, splat(89.0F))));
  const Floats mantissa = hn::Add(parts.fraction, splat(1.0F));
#if HWY_TARGET == HWY_AVX3
  const Floats scaled{_mm512_scalef_ps(mantissa.raw, parts.exponent.raw)};
#else
  // Two factors reach the subnormals and infinity, which one cannot.
  const auto whole = hn::BitCast(kInts, parts.rounded);
  const auto half = hn::ShiftRight<1>(whole);
  const Floats scaled = hn::Mul(hn::Mul(mantissa, power_of_two(half)), power_of_two(hn::Sub(whole, half)));
#endif
  return hn::IfThenZeroElse(vanishes, scaled);
}

// 2^(x * factor + shift), where that is a normal number. It takes half the steps of exp, and its error is
// that of rounding the product.
HWY_INLINE Floats quick_exp2(Floats x, float factor, float shift = 0) {
  const Floats rounder = splat(kRounder + 127 + shift);
  const Floats rounded = hn::MulAdd(x, splat(factor), rounder);
  const Floats rest = hn::MulSub(x, splat(factor), hn::Sub(rounded, rounder));
  return hn::Mul(
      hn::BitCast(kFloats, hn::ShiftLeft<23>(hn::BitCast(kInts, rounded))),
      polynomial(rest, 1.0F, 0.693147004F, 0.240222424F, 0.0555073358F, 0.00967151672F, 0.0013264739F));
}

HWY_INLINE Floats sigmoid(Floats x) { return divide(splat(1.0F), hn::Add(splat(1.0F), exp(hn::Neg(x)))); }

HWY_INLINE Floats silu(Floats x) { return divide(x, hn::Add(splat(1.0F), exp(hn::Neg(x)))); }

HWY_INLINE Floats hardswish(Floats x) {
  const Floats gate = at_most(at_least(hn::Add(x, splat(3.0F)), splat(0.0F)), splat(6.0F));
  return hn::Mul(hn::Mul(x, gate), splat(1.0F / 6));
}

// expm1(2x) / (expm1(2x) + 2), which cancels nowhere.
HWY_INLINE Floats tanh(Floats x) {
  const ExpParts parts = exp_parts(at_most(hn::Abs(hn::Add(x, x)), splat(20.0F)));
  const Floats scale = power_of_two(hn::BitCast(kInts, parts.rounded));
  const Floats grown = hn::MulAdd(scale, parts.fraction, hn::Sub(scale, splat(1.0F)));
  return hn::CopySignToAbs(divide(grown, hn::Add(grown, splat(2.0F))), x);
}

HWY_INLINE Floats erf(Floats x) {
  const Floats size = at_most(hn::Abs(x), splat(4.0F));
  const Floats slope = polynomial(hn::Mul(size, size), 0.128379166F, -0.37612626F, 0.112836003F,
                                  -0.0268544443F, 0.00518953521F, -0.000802084105F, 7.8891193e-05F);
  const Floats log_complement =
      polynomial(hn::Sub(size, splat(1.0F)), -1.84960556F, -2.6389668F, -0.84311831F, -0.0415006913F,
                 0.00989089627F, -0.00182616641F, 0.0001855749F);
  const Floats far = hn::Sub(splat(1.0F), exp(log_complement));
  return hn::CopySignToAbs(hn::IfThenElse(hn::Gt(size, splat(1.0F)), far, hn::MulAdd(size, slope, size)), x);
}

// The normal distribution's tail beyond s, over t * exp(-s^2 / 2), where t = 4 / (s + 4).
HWY_INLINE Floats tail_ratio(Floats t) {
  return polynomial(t, 0.0997928381F, 0.0985932201F, 0.103218265F, 0.0349401757F, 0.197137505F, -0.199217886F,
                    0.290472806F, -0.150112018F, 0.0251750853F);
}

// Works from the normal distribution's tail, because 1 + erf cancels for negative x.
HWY_INLINE Floats gelu(Floats x) {
  const auto vanishes = hn::Gt(hn::Abs(x), splat(14.4F));
  const Floats size = hn::IfThenZeroElse(vanishes, hn::Abs(x));
  const Floats t = divide(splat(4.0F), hn::Add(size, splat(4.0F)));
  const Floats ratio = tail_ratio(t);
  // A factor of 2^32 keeps the bell normal.
  const Floats bell = quick_exp2(hn::Mul(size, size), -kLog2E / 2, 32);
  const Floats tail =
      hn::Mul(hn::Mul(hn::IfThenZeroElse(vanishes, hn::Mul(t, splat(0x1p-32F))), ratio), bell);
  return hn::Mul(x, hn::IfThenElse(hn::Lt(x, splat(0.0F)), tail, hn::Sub(splat(1.0F), tail)));
}

HWY_INLINE Floats log(Floats x) {
  const auto subnormal = hn::Lt(x, splat(0x1p-126F));
  const auto bits = hn::BitCast(kInts, hn::IfThenElse(subnormal, hn::Mul(x, splat(0x1p23F)), x));
  // x = 2^exponent * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
  const auto shift = hn::ShiftRight<23>(hn::Sub(bits, hn::BitCast(kInts, splat(0.707106781F))));
  const Floats f = hn::Sub(hn::BitCast(kFloats, hn::Sub(bits, hn::ShiftLeft<23>(shift))), splat(1.0F));
  const Floats exponent = hn::Sub(hn::ConvertTo(kFloats, shift), hn::IfThenElseZero(subnormal, splat(23.0F)));
  const Floats curve = polynomial(f, -0.5F, 0.333333313F, -0.250008225F, 0.200012267F, -0.166233569F,
                                  0.142017618F, -0.131601945F, 0.127615497F, -0.0763442963F);
  const Floats small = hn::MulAdd(hn::Mul(f, f), curve, hn::Mul(exponent, splat(kLn2Low)));
  const Floats finite = hn::MulAdd(exponent, splat(kLn2High), hn::Add(small, f));
  const Floats undefined = hn::IfThenElse(hn::Eq(x, splat(0.0F)), splat(-kInfinity), hn::NaN(kFloats));
  return hn::IfThenElse(hn::Gt(x, splat(0.0F)), hn::IfThenElse(hn::Lt(x, splat(kInfinity)), finite, x),
                        undefined);
}

// Up to here there are fewer than 2^14 quarter turns, whose products with 10-bit pieces of pi/2 are exact.
inline constexpr float kMaxAngle = 25000.0F;

// sin(x + quarter_turns * pi/2), for |x| <= kMaxAngle only. The polynomials are Taylor's.
HWY_INLINE Floats turned_sin(Floats x, int32_t quarter_turns) {
  const Floats rounded = hn::MulAdd(x, splat(0.636619772F), splat(kRounder));
  const Floats turns = hn::Sub(rounded, splat(kRounder));
  Floats r = hn::NegMulAdd(turns, splat(0x3.24p-1F), x);
  r = hn::NegMulAdd(turns, splat(0x3F6p-21F), r);
  r = hn::NegMulAdd(turns, splat(0xA88p-33F), r);
  r = hn::NegMulAdd(turns, splat(0x85.8p-41F), r);
  r = hn::NegMulAdd(turns, splat(0x0.2308D313p-41F), r);
  const Floats square = hn::Mul(r, r);
  const Floats sine =
      hn::Mul(r, polynomial(square, 1.0F, -1.0F / 6, 1.0F / 120, -1.0F / 5040, 1.0F / 362880));
  const Floats cosine =
      polynomial(square, 1.0F, -0.5F, 1.0F / 24, -1.0F / 720, 1.0F / 40320, -1.0F / 3628800);
  const auto quadrant = hn::Add(hn::BitCast(kInts, rounded), hn::Set(kInts, quarter_turns));
  const auto odd = hn::RebindMask(kFloats, hn::TestBit(quadrant, hn::Set(kInts, 1)));
  const Floats sign = hn::BitCast(kFloats, hn::ShiftLeft<31>(hn::ShiftRight<1>(quadrant)));
  return hn::Xor(hn::IfThenElse(odd, cosine, sine), sign);
}

}  // namespace taper::kernels::TAPER_LEVEL::math
HWY_AFTER_NAMESPACE();
