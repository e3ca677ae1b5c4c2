// Loads, stores and clamps for routines that walk along channels and must touch nothing beyond the last.
#pragma once

#include <cstdint>

#include "kernels/simd/floats.h"

// Arrays of vectors stay in registers only if the loops over them are unrolled.
#define TAPER_UNROLL _Pragma("GCC unroll 32")

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {

using WholeTag = hn::ScalableTag<float>;
using OneLaneTag = hn::CappedTag<float, 1>;

// Only AVX-512 masks a load or a store at no cost. Other levels take the last channels one lane at a time.
inline constexpr bool kFreeMasks = HWY_TARGET == HWY_AVX3;

// How many of `count` channels go in vectors of full width.
constexpr int64_t vector_channels(int64_t count) { return kFreeMasks ? count : count & -kLanes; }

// The lanes of a vector that lie within the `remaining` channels: all of them, unless masks are free.
template <class D>
class LiveLanes {
 public:
#if HWY_TARGET == HWY_AVX3
  HWY_INLINE explicit LiveLanes(int64_t remaining) : mask_(hn::FirstN(D(), HWY_MIN(remaining, kLanes))) {}
  HWY_INLINE hn::Vec<D> load(const float* from) const { return hn::MaskedLoad(mask_, D(), from); }
  HWY_INLINE void store(hn::Vec<D> value, float* to) const { hn::BlendedStore(value, mask_, D(), to); }

 private:
  hn::Mask<D> mask_;
#else
  HWY_INLINE explicit LiveLanes(int64_t /*remaining*/) {}
  HWY_INLINE hn::Vec<D> load(const float* from) const { return hn::LoadU(D(), from); }
  HWY_INLINE void store(hn::Vec<D> value, float* to) const { hn::StoreU(value, D(), to); }
#endif
};

HWY_INLINE void prefetch_to_l2(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(performance-no-int-to-ptr)
}

template <class V>
HWY_INLINE V clamp_keeping_nan(V x, V min, V max) {
#if HWY_ARCH_X86
  // These give their second operand if either is a NaN.
  return hn::Min(max, hn::Max(min, x));
#else
  const V raised = hn::IfThenElse(hn::Lt(x, min), min, x);
  return hn::IfThenElse(hn::Gt(raised, max), max, raised);
#endif
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();
