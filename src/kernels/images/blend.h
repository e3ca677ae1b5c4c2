// The inner step of resampling: each output is a weighted sum of a few runs of contiguous elements.
#pragma once

#include <cstddef>
#include <cstdint>

#include "kernels/simd_level.h"

namespace taper::kernels {

// Steps count bytes.
struct Blend {
  const std::byte* source;  // where position `origin` is
  int64_t origin;
  int64_t source_step;
  std::byte* out;
  int64_t out_step;
  int64_t width;  // the elements of a run

  int64_t outputs;
  int64_t count;        // of each output's taps and weights
  const int64_t* taps;  // a negative one adds nothing
  const void* weights;
  int shift;  // for bytes
};

using BlendFunction = void(const Blend& blend);
TAPER_SIMD_ROUTINE(BlendFunction, blend_floats);

// The weights are int64, with `shift` bits after the point. A result is rounded, and saturates.
TAPER_SIMD_ROUTINE(BlendFunction, blend_bytes);

// to[column][row] = from[row][column]. Both sizes are at least kTransposedBytes.
using ByteTransposeFunction = void(const std::byte* from, int64_t from_step, int64_t rows, int64_t columns,
                                   std::byte* to, int64_t to_step);
TAPER_SIMD_ROUTINE(ByteTransposeFunction, transpose_bytes);
inline constexpr int64_t kTransposedBytes = 16;

}  // namespace taper::kernels
