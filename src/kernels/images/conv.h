// float32 two-dimensional convolution on contiguous channels-last images, [N, H, W, C].
#pragma once

#include <cstdint>

#include "core/context.h"
#include "core/view.h"
#include "kernels/images/window.h"
#include "kernels/products/epilogue.h"

namespace taper::kernels {

struct ConvShape {
  Window window;
  int64_t in_channels = 0;
  int64_t out_channels = 0;
  int64_t groups = 1;
};

// One way to convolve. Each is a symbol of its own, so that the linker keeps only those that a model uses.
// Once packed, weights serve images of every size.
struct ConvAlgorithm {
  // Whether it can do this convolution, and is the better choice on outputs of about `pixels` (H * W) each.
  // The answer does not depend on the CPU.
  bool (*suits)(const ConvShape& shape, int64_t pixels);

  // How many floats `pack` writes.
  int64_t (*packed_size)(const ConvShape& shape);

  // `weights` is [out_channels, in_channels / groups, height, width] with any strides.
  void (*pack)(Context& context, const ConvShape& shape, const View& weights, float* packed);

  void (*run)(Context& context, const ConvShape& shape, const View& x, const float* packed,
              const Epilogue& epilogue, const View& out);
};

extern const ConvAlgorithm kDepthwiseConv;
extern const ConvAlgorithm kWinogradConv;
extern const ConvAlgorithm kDirectConv;  // suits every convolution

}  // namespace taper::kernels
