// SIMD elementwise loops on float32. NaN, infinities and signed zeros come out as in PyTorch.
#pragma once

#include "kernels/elementwise/loop.h"
#include "kernels/simd_level.h"

namespace taper::kernels {

TAPER_SIMD_ROUTINE(LoopFunction, add_loop);
TAPER_SIMD_ROUTINE(LoopFunction, sub_loop);
TAPER_SIMD_ROUTINE(LoopFunction, mul_loop);
TAPER_SIMD_ROUTINE(LoopFunction, div_loop);
TAPER_SIMD_ROUTINE(LoopFunction, maximum_loop);  // a NaN wins
TAPER_SIMD_ROUTINE(LoopFunction, minimum_loop);
TAPER_SIMD_ROUTINE(LoopFunction, neg_loop);
TAPER_SIMD_ROUTINE(LoopFunction, abs_loop);
TAPER_SIMD_ROUTINE(LoopFunction, floor_loop);
TAPER_SIMD_ROUTINE(LoopFunction, round_loop);  // ties go to even

// These give bool.
TAPER_SIMD_ROUTINE(LoopFunction, equal_loop);
TAPER_SIMD_ROUTINE(LoopFunction, less_loop);
TAPER_SIMD_ROUTINE(LoopFunction, less_equal_loop);

// c ? a : b, where c is bool.
TAPER_SIMD_ROUTINE(LoopFunction, select_loop);

TAPER_SIMD_ROUTINE(LoopFunction, sqrt_loop);
TAPER_SIMD_ROUTINE(LoopFunction, exp_loop);
TAPER_SIMD_ROUTINE(LoopFunction, log_loop);
TAPER_SIMD_ROUTINE(LoopFunction, expm1_loop);
TAPER_SIMD_ROUTINE(LoopFunction, log1p_loop);
TAPER_SIMD_ROUTINE(LoopFunction, sin_loop);
TAPER_SIMD_ROUTINE(LoopFunction, cos_loop);
TAPER_SIMD_ROUTINE(LoopFunction, tanh_loop);
TAPER_SIMD_ROUTINE(LoopFunction, erf_loop);
TAPER_SIMD_ROUTINE(LoopFunction, atan2_loop);
TAPER_SIMD_ROUTINE(LoopFunction, erfc_loop);
TAPER_SIMD_ROUTINE(LoopFunction, erfinv_loop);
TAPER_SIMD_ROUTINE(LoopFunction, normal_quantile_loop);

// These work in float64, so that whole results are exact.
TAPER_SIMD_ROUTINE(LoopFunction, pow_loop);
TAPER_SIMD_ROUTINE(LoopFunction, log2_loop);
TAPER_SIMD_ROUTINE(LoopFunction, log10_loop);
TAPER_SIMD_ROUTINE(LoopFunction, hypot_loop);
TAPER_SIMD_ROUTINE(LoopFunction, fmod_loop);
TAPER_SIMD_ROUTINE(LoopFunction, log_gamma_loop);
TAPER_SIMD_ROUTINE(LoopFunction, scaled_bessel_i_loop);  // b is the order, 0 or 1

// Fused composites.
TAPER_SIMD_ROUTINE(LoopFunction, sigmoid_loop);
TAPER_SIMD_ROUTINE(LoopFunction, silu_loop);
TAPER_SIMD_ROUTINE(LoopFunction, gelu_loop);  // the erf form
TAPER_SIMD_ROUTINE(LoopFunction, hardswish_loop);
TAPER_SIMD_ROUTINE(LoopFunction, exp2_loop);
TAPER_SIMD_ROUTINE(LoopFunction, trunc_loop);
TAPER_SIMD_ROUTINE(LoopFunction, sign_loop);
TAPER_SIMD_ROUTINE(LoopFunction, copysign_loop);
TAPER_SIMD_ROUTINE(LoopFunction, lerp_loop);

// On int64, which older instruction sets cannot compare in vectors.
TAPER_SIMD_ROUTINE(LoopFunction, long_maximum_loop);
TAPER_SIMD_ROUTINE(LoopFunction, long_minimum_loop);

// Conversions, rounding to nearest even.
TAPER_SIMD_ROUTINE(LoopFunction, from_float16_loop);
TAPER_SIMD_ROUTINE(LoopFunction, to_float16_loop);
TAPER_SIMD_ROUTINE(LoopFunction, from_bfloat16_loop);
TAPER_SIMD_ROUTINE(LoopFunction, to_bfloat16_loop);

}  // namespace taper::kernels
