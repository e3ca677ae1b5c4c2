// The passes of a Fourier transform over several rows at once, one in each lane of a vector. An item is the
// real parts of all lanes, and then their imaginary parts. A table has one such pair of numbers for each
// item.
#pragma once

#include <cstdint>

#include "kernels/simd_level.h"

namespace taper::kernels {

// The radix of Stockham's next pass, or zero if the length has no small factor.
inline int64_t next_radix(int64_t length) {
  constexpr int64_t kLargestRadix = 31;
  if (length % 4 == 0) return 4;
  for (int64_t radix = 2; radix <= kLargestRadix; ++radix) {
    if (length % radix == 0) return radix;
  }
  return 0;
}

struct FftPasses {
  int64_t lanes;

  // `roots` goes once around the circle, clockwise. Leaves the result in `data`, which may have changed
  // places with `spare`.
  void (*transform)(int64_t length, const void* roots, void*& data, void*& spare);

  // Each item becomes the conjugate of its product with the table's.
  void (*weigh)(int64_t count, const void* table, void* data);

  // From the transform of a real row's pairs, taken as `half` complex numbers, to the row's own at the
  // frequencies from 0 to `half`. `roots` goes half around the circle.
  void (*unpair)(int64_t half, const void* roots, const void* pairs, void* out);
};

// With a vector's worth of lanes, and with one.
struct FftPassSet {
  FftPasses wide;
  FftPasses single;
};
TAPER_SIMD_ROUTINE(const FftPassSet, float_fft_passes);
TAPER_SIMD_ROUTINE(const FftPassSet, double_fft_passes);

}  // namespace taper::kernels
