// The inner step of a reduction: a tile of terms, folded into a short row of results.
#pragma once

#include <cstdint>

#include "kernels/simd_level.h"

namespace taper::kernels {

// Combines results[i] with x[i * result_stride + j * term_stride] for all j < terms, for each i < count.
using FoldFunction = void(void* results, const void* x, int64_t count, int64_t result_stride, int64_t terms,
                          int64_t term_stride);

// On float32, where result_stride is 1. `results` has room for `count` rounded up to a multiple of 16.
TAPER_SIMD_ROUTINE(FoldFunction, sum_columns);
TAPER_SIMD_ROUTINE(FoldFunction, product_columns);
TAPER_SIMD_ROUTINE(FoldFunction, max_columns);
TAPER_SIMD_ROUTINE(FoldFunction, min_columns);

// On float32, where term_stride is 1.
TAPER_SIMD_ROUTINE(FoldFunction, sum_runs);
TAPER_SIMD_ROUTINE(FoldFunction, product_runs);
TAPER_SIMD_ROUTINE(FoldFunction, max_runs);
TAPER_SIMD_ROUTINE(FoldFunction, min_runs);

}  // namespace taper::kernels
