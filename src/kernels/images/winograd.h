// The transforms of Winograd's F(m x m, 3x3), which gets m x m outputs from (m + 2) x (m + 2) products.
#pragma once

#include <cstdint>

#include "kernels/products/epilogue.h"
#include "kernels/simd_level.h"

namespace taper::kernels {

// Where a tile of outputs goes. The epilogue is this tile's, and its activation is not applied.
struct WinogradTile {
  float* out;
  int64_t width;  // of the image
  int64_t pixel_stride;
  int64_t rows;
  int64_t columns;
  Epilogue epilogue;
};

// `channels` is a multiple of kLineFloats. Point p's channels are at points + p * point_stride.
struct WinogradTransforms {
  void (*input)(const float* const* pixels, int64_t channels, float* points, int64_t point_stride);

  // Returns whether all sums were finite.
  bool (*output)(const float* points, int64_t point_stride, int64_t channels, const WinogradTile& tile);
};
TAPER_SIMD_ROUTINE(const WinogradTransforms, small_winograd_transforms);  // m = 2
TAPER_SIMD_ROUTINE(const WinogradTransforms, large_winograd_transforms);  // m = 4

// For the gradient of the filters, the transposes of the large tile's other two transforms.
struct WinogradAdjoints {
  // From the gradients of a tile's 4 x 4 outputs, as `input` does from its inputs.
  void (*outputs)(const float* const* pixels, int64_t channels, float* points, int64_t point_stride);

  // From the points of one input channel to its 3 x 3 taps, which it adds to.
  void (*filters)(const float* points, int64_t point_stride, int64_t channels, float* taps,
                  int64_t tap_stride);
};
TAPER_SIMD_ROUTINE(const WinogradAdjoints, winograd_adjoints);

}  // namespace taper::kernels
