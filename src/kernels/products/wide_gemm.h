// The matrix product in the compute types of 64 bits.
#pragma once

#include <cstdint>

#include "core/context.h"
#include "core/view.h"
#include "kernels/simd_level.h"

namespace taper::kernels {

// As batched_gemm. T is double, or int64_t, which wraps.
template <class T>
void wide_gemm(Context& context, const View& a, const View& b, const View& out);

// out = a @ b, for matrices with any strides but for the contiguous rows of `out`. Strides count elements.
struct WideProduct {
  int64_t rows;
  int64_t columns;
  int64_t depth;
  const void* a;
  int64_t a_stride;
  int64_t a_step;
  const void* b;
  int64_t b_stride;
  int64_t b_step;
  void* out;
  int64_t out_stride;
};

using WideProductFunction = void(const WideProduct& product);
TAPER_SIMD_ROUTINE(WideProductFunction, multiply_doubles);
TAPER_SIMD_ROUTINE(WideProductFunction, multiply_longs);

}  // namespace taper::kernels
