#include "kernels/images/direct_conv.h"

#include <algorithm>

#include "kernels/products/gemm.h"
#include "kernels/products/panels.h"
#include "kernels/products/tiles.h"

namespace taper::kernels {
namespace {

void run_direct(Context& context, const Layer& layer) {
  if (layer.out.numel() == 0) return;
  ImageTaps taps(layer.shape, layer.x, layer.out);
  auto* const scratch = context.scratch<float>(taps.scratch_floats());
  if (!context.measuring)
    multiply_taps(context, layer, taps, scratch, [](Product& /*product*/, int /*worker*/) {});
}

}  // namespace

void activate_layer(Context& context, const Layer& layer) {
  constexpr int64_t kRun = 4096;
  const int64_t count = layer.epilogue.activation != nullptr ? layer.out.numel() : 0;
  for_each_item(context, ceil_div(count, kRun), 32 * count, [&](int64_t item, int) {
    layer.epilogue.activate(layer.out.as<float>() + item * kRun, 0, 1, std::min(kRun, count - item * kRun));
  });
}

int64_t packed_group_size(const WeightShape& shape) {
  const int64_t taps = shape.window.size[0] * shape.window.size[1];
  return packed_matrix_size(shape.out_channels / shape.groups, taps * (shape.in_channels / shape.groups));
}

int64_t direct_packed_size(const WeightShape& shape) { return shape.groups * packed_group_size(shape); }

void pack_direct(Context& context, const WeightShape& shape, const View& weights, float* packed) {
  const int64_t columns = shape.out_channels / shape.groups;
  const int64_t channels = weights.shape[1];
  const int64_t width = weights.shape[3];
  const int64_t taps = weights.shape[2] * width;
  const int64_t slices = channels == 0 ? 0 : ceil_div(columns, kMaxPanelWidth);
  constexpr int64_t kTransposedTaps = 72;
  const bool in_runs = taps > 1 && taps <= kTransposedTaps && weights.strides[1] == taps &&
                       weights.strides[3] == 1 && (weights.shape[2] == 1 || weights.strides[2] == width);
  const int64_t step = in_runs ? kTransposedTaps / taps : channels;
  for_each_item(context, shape.groups * slices, 32 * weights.numel(), [&](int64_t item, int) {
    const int64_t group = item / slices;
    const int64_t first = item % slices * kMaxPanelWidth;
    const float* filters = weights.as<float>() + (group * columns + first) * weights.strides[0];
    const int64_t count = std::min(kMaxPanelWidth, columns - first);
    float* panels = packed + group * packed_group_size(shape) + first * taps * channels;
    // Where a filter is contiguous, its taps are transposed together, which the vector code can do.
    float together[kTransposedTaps * kMaxPanelWidth];
    for (int64_t channel = 0; channel < channels; channel += step) {
      const int64_t depth = std::min(step, channels - channel);
      if (in_runs)
        pack_panel(context.cpu, {filters + channel * taps, count, depth * taps, weights.strides[0], 1},
                   kMaxPanelWidth, together);
      for (int64_t tap = 0; tap < taps; ++tap) {
        const float* own = filters + tap / width * weights.strides[2] + tap % width * weights.strides[3];
        pack_panels(
            context.cpu,
            in_runs ? StridedMatrix{together + tap * kMaxPanelWidth, count, depth, 1, taps * kMaxPanelWidth}
                    : StridedMatrix{own, count, depth, weights.strides[0], weights.strides[1]},
            tap * channels + channel, taps * channels, panels);
      }
    }
  });
}

constinit const WeightFormat kDirectFilters = {"direct_conv", direct_packed_size, pack_direct, run_direct};

}  // namespace taper::kernels
