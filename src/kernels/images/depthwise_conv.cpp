// Convolution with one filter for each channel.
#include "kernels/images/sliding.h"
#include "kernels/products/panels.h"
#include "kernels/products/weight_format.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

int64_t depthwise_packed_size(const WeightShape& shape) {
  return shape.window.size[0] * shape.window.size[1] * round_up(shape.groups, kLineFloats);
}

void pack_depthwise(Context& context, const WeightShape& shape, const View& weights, float* packed) {
  const int64_t width = round_up(shape.groups, kLineFloats);
  const int64_t taps = weights.shape[3];
  for (int64_t y = 0; y < weights.shape[2]; ++y) {
    pack_panel(context.cpu,
               {weights.as<float>() + y * weights.strides[2], shape.groups, taps, weights.strides[0],
                weights.strides[3]},
               width, packed + y * taps * width);
  }
}

template <const PerLevel<SlidingFunction>& kSlide>
void run_depthwise(Context& context, const Layer& layer) {
  if (context.measuring) return;
  slide(context, kSlide[context.cpu], layer.shape.window, layer.x, layer.packed.as<float>(), layer.epilogue,
        layer.out);
}

template <const PerLevel<SlidingFunction>& kSlide>
constexpr WeightFormat kDepthwise = {"depthwise_conv", depthwise_packed_size, pack_depthwise,
                                     run_depthwise<kSlide>};

}  // namespace

constinit const WeightFormat kDepthwiseFilters = kDepthwise<slide_weights>;
constinit const WeightFormat kDepthwiseThrees = kDepthwise<slide_threes>;
constinit const WeightFormat kDepthwiseFives = kDepthwise<slide_fives>;
constinit const WeightFormat kDepthwiseSevens = kDepthwise<slide_sevens>;

}  // namespace taper::kernels
