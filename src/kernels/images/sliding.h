// Slides a window over each channel by itself: depthwise convolution and pooling.
#pragma once

#include <cstdint>

#include "core/context.h"
#include "core/view.h"
#include "kernels/images/window.h"
#include "kernels/products/epilogue.h"
#include "kernels/simd_level.h"

namespace taper::kernels {

// A run of output pixels in one row.
struct SlidingRun {
  Window window;
  int64_t channels;
  int64_t width;         // of the input
  const float* input;    // the first input row that the window touches
  int64_t rows;          // how many it touches
  int64_t first_column;  // of the first pixel's window; negative in the padding
  const float* weights;  // [rows, window width, channels rounded up to kLineFloats]
  Epilogue epilogue;     // this run's: only with weights, and without its activation
  float* out;
  int64_t pixels;

  // The windows hop between rows and channels, which a CPU does not foresee. So for each vector of results,
  // this many cache lines are fetched of the input that the next run will be the first to read.
  uintptr_t ahead = 0;
  int64_t lines_ahead = 0;
};

using SlidingFunction = void(const SlidingRun& run);
TAPER_SIMD_ROUTINE(SlidingFunction, slide_weights);
TAPER_SIMD_ROUTINE(SlidingFunction, slide_max);
TAPER_SIMD_ROUTINE(SlidingFunction, slide_sum);

// As slide_weights, for windows whose unrolled_taps() are so many.
TAPER_SIMD_ROUTINE(SlidingFunction, slide_threes);
TAPER_SIMD_ROUTINE(SlidingFunction, slide_fives);
TAPER_SIMD_ROUTINE(SlidingFunction, slide_sevens);

// 3, 5 or 7, or else 0.
inline int64_t unrolled_taps(const Window& window) {
  const int64_t taps = window.dilation[1] == 1 ? window.size[1] : 0;
  if (taps == 3) return window.size[0] <= 3 && window.stride[1] <= 2 ? taps : 0;
  return (taps == 5 || taps == 7) && window.stride[1] == 1 ? taps : 0;
}

// Calls `function` on every run of `out`.
void slide(Context& context, SlidingFunction& function, const Window& window, const View& x,
           const float* weights, const Epilogue& epilogue, const View& out);

}  // namespace taper::kernels
