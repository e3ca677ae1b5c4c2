// The SIMD routines that slide a window over each channel of an image of bytes.
#pragma once

#include <cstdint>

#include "kernels/images/window.h"
#include "kernels/products/epilogue.h"
#include "kernels/simd_level.h"

namespace taper::kernels {

// One line of the result. The image has its padding, and a vector more can be read after it.
struct ByteLine {
  const uint8_t* input;  // the first pixel's first tap
  int64_t step;          // to the next pixel's
  const int64_t* taps;   // their offsets, row after row
  const Window& window;
  int64_t channels;
  int64_t pixels;
};

// Each array has the channels rounded up to kLineFloats, and the weights have that for each tap.
struct ByteFilters {
  const float* weights;
  const float* factors;
  const float* addends;
  Epilogue bounds;  // in the units of the scaled sums
};

// The sums times the factors plus the addends, clamped. They go to `bytes`, rounded, unless that is null.
using WeighBytesFunction = void(const ByteLine& line, const ByteFilters& filters, uint8_t* bytes,
                                float* floats);
TAPER_SIMD_ROUTINE(WeighBytesFunction, weigh_byte_windows);

using MaxBytesFunction = void(const ByteLine& line, uint8_t* out);
TAPER_SIMD_ROUTINE(MaxBytesFunction, max_of_byte_windows);

}  // namespace taper::kernels
