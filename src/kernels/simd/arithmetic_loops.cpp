#define TAPER_ANY_LANES
#include "kernels/elementwise/float_loops.h"
#include "kernels/simd/elementwise.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

constexpr hn::Rebind<uint8_t, hn::ScalableTag<float>> kBools;

HWY_INLINE Floats add(Floats a, Floats b) { return hn::Add(a, b); }
HWY_INLINE Floats subtract(Floats a, Floats b) { return hn::Sub(a, b); }
HWY_INLINE Floats multiply(Floats a, Floats b) { return hn::Mul(a, b); }
HWY_INLINE Floats negate(Floats x) { return hn::Neg(x); }
HWY_INLINE Floats magnitude(Floats x) { return hn::Abs(x); }

// Highway's SSSE3 rounding loses the sign of a zero.
HWY_INLINE Floats round_down(Floats x) { return hn::CopySign(hn::Floor(x), x); }
HWY_INLINE Floats round_to_even(Floats x) { return hn::CopySign(hn::Round(x), x); }
HWY_INLINE Floats round_to_zero(Floats x) { return hn::CopySign(hn::Trunc(x), x); }

HWY_INLINE Floats with_sign_of(Floats size, Floats sign) { return hn::CopySign(size, sign); }
HWY_INLINE Floats sign_of(Floats x) {
  return hn::IfThenElseZero(hn::Gt(hn::Abs(x), splat(0)), hn::CopySignToAbs(splat(1), x));
}

template <bool kLargest>
HWY_INLINE void long_extremes(void* out, const void* a, const void* b, int64_t count) {
  const hn::ScalableTag<int64_t> d;
  for (int64_t i = 0; i < count; i += kLanes / 2) {
    const auto left = hn::LoadU(d, static_cast<const int64_t*>(a) + i);
    const auto right = hn::LoadU(d, static_cast<const int64_t*>(b) + i);
    hn::StoreU(kLargest ? hn::Max(left, right) : hn::Min(left, right), d, static_cast<int64_t*>(out) + i);
  }
}

HWY_INLINE auto is_equal(Floats a, Floats b) { return hn::Eq(a, b); }
HWY_INLINE auto is_less(Floats a, Floats b) { return hn::Lt(a, b); }
HWY_INLINE auto is_less_equal(Floats a, Floats b) { return hn::Le(a, b); }

template <auto Predicate>
HWY_INLINE void compare(void* out, const void* a, const void* b, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const auto holds =
        Predicate(load(static_cast<const float*>(a) + i), load(static_cast<const float*>(b) + i));
    const auto ones = hn::IfThenElseZero(hn::RebindMask(kInts, holds), hn::Set(kInts, 1));
    hn::StoreU(hn::DemoteTo(kBools, ones), kBools, static_cast<uint8_t*>(out) + i);
  }
}

}  // namespace

void add_loop(void* out, const void* a, const void* b, const void*, int64_t count) {
  map<add>(out, a, b, count);
}

void sub_loop(void* out, const void* a, const void* b, const void*, int64_t count) {
  map<subtract>(out, a, b, count);
}

void mul_loop(void* out, const void* a, const void* b, const void*, int64_t count) {
  map<multiply>(out, a, b, count);
}

void div_loop(void* out, const void* a, const void* b, const void*, int64_t count) {
  map<divide>(out, a, b, count);
}

void maximum_loop(void* out, const void* a, const void* b, const void*, int64_t count) {
  map<maximum>(out, a, b, count);
}

void minimum_loop(void* out, const void* a, const void* b, const void*, int64_t count) {
  map<minimum>(out, a, b, count);
}

void neg_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<negate>(out, a, count);
}

void abs_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<magnitude>(out, a, count);
}

void sqrt_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<square_root>(out, a, count);
}

void floor_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<round_down>(out, a, count);
}

void round_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<round_to_even>(out, a, count);
}

void trunc_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<round_to_zero>(out, a, count);
}

void sign_loop(void* out, const void* a, const void*, const void*, int64_t count) {
  map<sign_of>(out, a, count);
}

void copysign_loop(void* out, const void* a, const void* b, const void*, int64_t count) {
  map<with_sign_of>(out, a, b, count);
}

void lerp_loop(void* out, const void* a, const void* b, const void* c, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const Floats start = load(static_cast<const float*>(a) + i);
    const Floats end = load(static_cast<const float*>(b) + i);
    const Floats weight = load(static_cast<const float*>(c) + i);
    const auto near = hn::Lt(hn::Abs(weight), splat(0.5F));
    store(hn::MulAdd(hn::IfThenElse(near, weight, hn::Sub(weight, splat(1))), hn::Sub(end, start),
                     hn::IfThenElse(near, start, end)),
          static_cast<float*>(out) + i);
  }
}

void long_maximum_loop(void* out, const void* a, const void* b, const void*, int64_t count) {
  long_extremes<true>(out, a, b, count);
}

void long_minimum_loop(void* out, const void* a, const void* b, const void*, int64_t count) {
  long_extremes<false>(out, a, b, count);
}

void equal_loop(void* out, const void* a, const void* b, const void*, int64_t count) {
  compare<is_equal>(out, a, b, count);
}

void less_loop(void* out, const void* a, const void* b, const void*, int64_t count) {
  compare<is_less>(out, a, b, count);
}

void less_equal_loop(void* out, const void* a, const void* b, const void*, int64_t count) {
  compare<is_less_equal>(out, a, b, count);
}

void select_loop(void* out, const void* a, const void* b, const void* c, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const auto flags = hn::PromoteTo(kInts, hn::LoadU(kBools, static_cast<const uint8_t*>(c) + i));
    const auto is_false = hn::RebindMask(kFloats, hn::Eq(flags, hn::Zero(kInts)));
    store(hn::IfThenElse(is_false, load(static_cast<const float*>(b) + i),
                         load(static_cast<const float*>(a) + i)),
          static_cast<float*>(out) + i);
  }
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();
