// The transforms of Winograd's F(4x4, 3x3), which gets 4x4 outputs from 6x6 products instead of 144.
#pragma once

#include <cstdint>

#include "kernels/products/epilogue.h"
#include "kernels/simd_level.h"

namespace taper::kernels {

inline constexpr int64_t kWinogradOutputs = 4;
inline constexpr int64_t kWinogradInputs = 6;
inline constexpr int64_t kWinogradPoints = kWinogradInputs * kWinogradInputs;

// Where a tile of outputs goes. The epilogue's pointers are this tile's, and its hardswish is not applied.
struct WinogradTile {
  float* out;
  int64_t row_stride;
  int64_t pixel_stride;
  int64_t rows;
  int64_t columns;
  Epilogue epilogue;
};

// `channels` is a multiple of kLineFloats. Point p's channels are at points + p * point_stride.
struct WinogradTransforms {
  void (*input)(const float* const* pixels, int64_t channels, float* points, int64_t point_stride);
  void (*output)(const float* points, int64_t point_stride, int64_t channels, const WinogradTile& tile);
};
TAPER_SIMD_ROUTINE(const WinogradTransforms, winograd_transforms);

}  // namespace taper::kernels
