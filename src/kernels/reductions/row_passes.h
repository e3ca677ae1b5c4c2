// The passes over a batch of rows that softmax and layer norm are made of.
#pragma once

#include <array>
#include <cstdint>
#include <type_traits>

#include "core/processor.h"
#include "kernels/simd_level.h"

namespace taper::kernels {

// A microcontroller adds doubles in software.
using ExponentialSum = std::conditional_t<kIsMicrocontroller, float, double>;

// A pass finishes all the rows before the next starts, so that short rows overlap in the pipeline.
struct RowBatch {
  static constexpr int64_t kMaxRows = 16;

  const float* x;
  int64_t stride;
  int64_t rows;
  int64_t width;
  float* out;           // contiguous
  const float* weight;  // or null
  const float* bias;    // or null
  std::array<float, kMaxRows> centre;
  std::array<float, kMaxRows> offset;
  std::array<float, kMaxRows> scale;
};

// Gives each row's sum of exp(x - centre). The terms go to `terms`, laid out as `out`, unless that is null.
using ExpPass = void(const RowBatch& batch, float* terms, ExponentialSum* sums);
TAPER_SIMD_ROUTINE(ExpPass, sum_exponentials);

// Gives each row's sums of x - centre and of its square.
using DeviationPass = void(const RowBatch& batch, double* sums, double* squares);
TAPER_SIMD_ROUTINE(DeviationPass, sum_deviations);

// out = (x - centre - offset) * scale * weight + bias
using RescalePass = void(const RowBatch& batch);
TAPER_SIMD_ROUTINE(RescalePass, rescale_rows);

}  // namespace taper::kernels
