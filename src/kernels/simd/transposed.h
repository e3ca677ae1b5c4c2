// Reads a few words from each of a vector's worth of rows.
#pragma once

#include "kernels/simd/channels.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {

// Four floats from every fourth row.
template <class D, class RowAt>
HWY_INLINE hn::Vec<D> load_quads(D d, const RowAt& row_at, int first) {
  if constexpr (hn::MaxLanes(D()) == 4) {
    return hn::LoadU(d, row_at(first));
  } else {
    const hn::Half<D> half;
    constexpr int kHalfLanes = hn::MaxLanes(D()) / 2;
    return hn::Combine(d, load_quads(half, row_at, first + kHalfLanes), load_quads(half, row_at, first));
  }
}

// Lane `r` of words[k] becomes row_at(r)[k].
template <class RowAt>
HWY_INLINE void load_transposed(const RowAt& row_at, Floats (&words)[4]) {
  const WholeTag d;
  Floats rows[4];
  TAPER_UNROLL for (int r = 0; r < 4; ++r) rows[r] = load_quads(d, row_at, r);
  const Floats low_even = hn::InterleaveLower(d, rows[0], rows[2]);
  const Floats low_odd = hn::InterleaveLower(d, rows[1], rows[3]);
  const Floats high_even = hn::InterleaveUpper(d, rows[0], rows[2]);
  const Floats high_odd = hn::InterleaveUpper(d, rows[1], rows[3]);
  words[0] = hn::InterleaveLower(d, low_even, low_odd);
  words[1] = hn::InterleaveUpper(d, low_even, low_odd);
  words[2] = hn::InterleaveLower(d, high_even, high_odd);
  words[3] = hn::InterleaveUpper(d, high_even, high_odd);
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();
