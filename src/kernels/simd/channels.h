// Loads, stores and clamps for routines that walk along channels and must touch nothing beyond the last.
#pragma once

#include <cstdint>

#include "kernels/products/epilogue.h"
#include "kernels/simd/floats.h"

// Arrays of vectors stay in registers only if the loops over them are unrolled.
#if TAPER_MICROCONTROLLER
#define TAPER_UNROLL
#else
#define TAPER_UNROLL _Pragma("GCC unroll 32")
#endif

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
  if constexpr (kIsMicrocontroller) return;
  __builtin_prefetch(reinterpret_cast<const void*>(address), 0, 2);  // NOLINT(performance-no-int-to-ptr)
}

HWY_INLINE void prefetch_to_l1(uintptr_t address) {
  __builtin_prefetch(reinterpret_cast<const void*>(address));  // NOLINT(performance-no-int-to-ptr)
}

template <class V>
HWY_INLINE V clamp_keeping_nan(V x, V min, V max) {
  return at_most(at_least(x, min), max);
}

// The epilogue's terms, for the sums of the rows from `first` on. Those from `last` on do not exist.
template <class D, int kRows>
HWY_INLINE void apply_terms(const Epilogue& epilogue, LiveLanes<D> live, int64_t first, int64_t last,
                            int64_t column, hn::Vec<D> (&sums)[kRows]) {
  for (const Term& term : epilogue.terms) {
    const float* row = term.data + first * term.stride + column;
    const auto operand = live.load(row);
    if (term.multiplies) {
      TAPER_UNROLL for (int r = 0; r < kRows; ++r) sums[r] = hn::Mul(sums[r], operand);
    } else if (term.stride == 0) {
      TAPER_UNROLL for (int r = 0; r < kRows; ++r) sums[r] = hn::Add(sums[r], operand);
    } else {
      TAPER_UNROLL for (int r = 0; r < kRows; ++r, row += term.stride) {
        if (first + r >= last) break;
        sums[r] = hn::Add(sums[r], live.load(row));
      }
    }
  }
}

// The epilogue of `live` sums that start at this row and column, without its activation.
HWY_INLINE Floats finished(const Epilogue& epilogue, Floats sum, int64_t row, int64_t column, int64_t live) {
  for (const Term& term : epilogue.terms) {
    const Floats operand = load_first(term.data + row * term.stride + column, live, splat(0));
    sum = term.multiplies ? hn::Mul(sum, operand) : hn::Add(sum, operand);
  }
  return clamp_keeping_nan(sum, splat(epilogue.min), splat(epilogue.max));
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();
