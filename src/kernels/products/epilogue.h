// What GEMM and convolution do to a tile of results before they store it.
#pragma once

#include <cmath>

namespace taper::kernels {

// y = sum + bias + residual; y = clamp(y, min, max); then y = hardswish(y), if asked. A NaN stays a NaN.
struct Epilogue {
  const float* bias = nullptr;      // one for each output channel, with no padding after the last
  const float* residual = nullptr;  // laid out as the output is
  float min = -INFINITY;
  float max = INFINITY;
  bool hardswish = false;
};

}  // namespace taper::kernels
