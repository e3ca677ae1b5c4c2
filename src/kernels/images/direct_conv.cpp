// Convolution as one product with the filters.
#include <algorithm>

#include "kernels/images/taps.h"
#include "kernels/products/gemm.h"
#include "kernels/products/half_gemm.h"
#include "kernels/products/panels.h"
#include "kernels/products/product.h"
#include "kernels/products/tiles.h"
#include "kernels/products/weight_format.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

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
        pack_panel({filters + channel * taps, count, depth * taps, weights.strides[0], 1}, kMaxPanelWidth,
                   together);
      for (int64_t tap = 0; tap < taps; ++tap) {
        const float* own = filters + tap / width * weights.strides[2] + tap % width * weights.strides[3];
        pack_panels(
            in_runs ? StridedMatrix{together + tap * kMaxPanelWidth, count, depth, 1, taps * kMaxPanelWidth}
                    : StridedMatrix{own, count, depth, weights.strides[0], weights.strides[1]},
            tap * channels + channel, taps * channels, panels);
      }
    }
  });
}

// `widen` is null for filters in float32. Each is used many times, so widening them all first costs little.
void convolve_directly(Context& context, const Layer& layer, void (*widen)(Context&, const View&, float*)) {
  const WeightShape& shape = layer.shape;
  const View& out = layer.out;
  if (out.numel() == 0) return;
  ImageTaps taps(shape, layer.x, out);
  const int64_t widened_floats = widen != nullptr ? layer.packed.numel() : 0;
  auto* const widened = context.scratch<float>(widened_floats + taps.scratch_floats());
  if (context.measuring) return;
  if (widen != nullptr) widen(context, layer.packed, widened);
  const float* const packed = widen != nullptr ? widened : layer.packed.as<float>();
  const auto* const image = reinterpret_cast<const float*>(taps.stage(context, widened + widened_floats, 0));

  const int64_t columns = shape.out_channels / shape.groups;
  const int64_t group_channels = shape.in_channels / shape.groups;
  const int64_t group_size = packed_group_size(shape);
  const int64_t cost = shape.groups * product_cost(taps.rows, columns, taps.segments * taps.run);
  const ProductBlocks blocks(taps.rows, columns, ceil_div(useful_tasks(context, cost), shape.groups));
  for_each_item(context, blocks.count() * shape.groups, cost, [&](int64_t item, int) {
    const ProductBlock block = blocks[item / shape.groups];
    const int64_t group = item % shape.groups;
    int64_t row_offsets[kMaxBlockRows];
    if (!taps.is_pointwise) taps.locate(block, row_offsets);
    Term moved[kMaxTerms];
    const Product product{.rows = taps.rows,
                          .columns = columns,
                          .depth = taps.run,
                          .a = image + group * group_channels,
                          .a_stride = taps.is_pointwise ? shape.in_channels : 0,
                          .row_offsets = taps.is_pointwise ? nullptr : row_offsets,
                          .segment_offsets = taps.segment_offsets,
                          .segments = taps.segments,
                          .b = packed + group * group_size,
                          .epilogue = layer.epilogue.from(0, group * columns, moved),
                          .out = out.as<float>() + group * columns,
                          .out_stride = shape.out_channels};
    multiply(product, block);
  });
}

void run_direct(Context& context, const Layer& layer) { convolve_directly(context, layer, nullptr); }
void run_half_filters(Context& context, const Layer& layer) {
  convolve_directly(context, layer, widen_halves);
}

}  // namespace

constinit const WeightFormat kDirectFilters = {"direct_conv", direct_packed_size, pack_direct, run_direct};
constinit const WeightFormat kHalfFilters = {"half_conv", direct_packed_size, pack_direct, run_half_filters};

}  // namespace taper::kernels
