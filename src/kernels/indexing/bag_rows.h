// The inner step of pool_bags.
#pragma once

#include <cstdint>
#include <span>

#include "kernels/simd_level.h"

namespace taper::kernels {

// Pools the chosen rows of `table`, in order. There is at least one, and all are in bounds.
using BagFunction = void(float* out, const float* table, int64_t stride, int64_t width,
                         std::span<const int64_t> rows);

TAPER_SIMD_ROUTINE(BagFunction, sum_bag);
TAPER_SIMD_ROUTINE(BagFunction, max_bag);  // as in PyTorch, a NaN counts only in the first row

}  // namespace taper::kernels
