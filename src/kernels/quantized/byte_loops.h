// Between float32 and bytes that stand for (byte - zero) * scale.
#pragma once

#include <cstdint>

#include "kernels/elementwise/loop.h"
#include "kernels/simd_level.h"

namespace taper::kernels {

// Of x, the inverse of the scale and the zero. It rounds ties to even, saturates, and makes 0 of a NaN.
TAPER_SIMD_ROUTINE(LoopFunction, quantize_loop);

// Of bytes, the scale and the zero.
TAPER_SIMD_ROUTINE(LoopFunction, dequantize_loop);

// The first with one scale and one zero, on exactly `count` elements.
using QuantizeRunFunction = void(const float* from, int64_t count, float inverse, float zero, uint8_t* to);
TAPER_SIMD_ROUTINE(QuantizeRunFunction, quantize_run);

}  // namespace taper::kernels
