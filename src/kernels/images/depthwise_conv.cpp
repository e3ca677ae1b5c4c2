// Convolution with one filter for each channel.
#include "kernels/images/conv.h"
#include "kernels/images/sliding.h"
#include "kernels/products/panels.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

bool depthwise_suits(const ConvShape& shape, int64_t /*pixels*/) {
  return shape.groups == shape.in_channels && shape.groups == shape.out_channels;
}

int64_t depthwise_packed_size(const ConvShape& shape) {
  return shape.window.size[0] * shape.window.size[1] * round_up(shape.groups, kLineFloats);
}

void pack_depthwise(Context& /*context*/, const ConvShape& shape, const View& weights, float* packed) {
  const int64_t width = round_up(shape.groups, kLineFloats);
  const int64_t taps = weights.shape[3];
  for (int64_t y = 0; y < weights.shape[2]; ++y) {
    pack_panel({weights.as<float>() + y * weights.strides[2], shape.groups, taps, weights.strides[0],
                weights.strides[3]},
               width, packed + y * taps * width);
  }
}

void run_depthwise(Context& context, const ConvShape& shape, const View& x, const float* packed,
                   const Epilogue& epilogue, const View& out) {
  slide(context, *slide_weights, shape.window, x, packed, epilogue, out);
}

}  // namespace

constinit const ConvAlgorithm kDepthwiseConv = {depthwise_suits, depthwise_packed_size, pack_depthwise,
                                                run_depthwise};

}  // namespace taper::kernels
