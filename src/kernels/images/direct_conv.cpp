// Convolution as a product whose rows are read in place from the image, a segment for each run of taps.
#include <algorithm>
#include <cstring>

#include "kernels/products/gemm.h"
#include "kernels/products/half_gemm.h"
#include "kernels/products/panels.h"
#include "kernels/products/product.h"
#include "kernels/products/tiles.h"
#include "kernels/products/weight_format.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

// One axis of the image that the product reads, in which tap t of output o is at o * stride + t * dilation.
struct TapAxis {
  int64_t size;
  int64_t stride;
  int64_t dilation;
  bool gathered;  // it holds each window's taps in turn, rather than the padded input
};

int64_t padded_extent(const Window& window, int dim, int64_t outputs) {
  return (outputs - 1) * window.stride[dim] + (window.size[dim] - 1) * window.dilation[dim] + 1;
}

// Strides and dilations that skip most of the padded input must not cost its memory.
TapAxis staged_axis(const Window& window, int dim, int64_t outputs) {
  const int64_t extent = padded_extent(window, dim, outputs);
  if (extent > outputs * window.size[dim]) return {outputs * window.size[dim], window.size[dim], 1, true};
  return {extent, window.stride[dim], window.dilation[dim], false};
}

int64_t input_position(const Window& window, int dim, const TapAxis& axis, int64_t at) {
  if (axis.gathered) at = at / axis.stride * window.stride[dim] + at % axis.stride * window.dilation[dim];
  return at - window.padding[dim];
}

// Copies the image with its padding, so that no tile has an edge to mind.
void stage_image(Context& context, const Window& window, const View& x, const TapAxis& down,
                 const TapAxis& across, float* staged) {
  const int64_t width = x.shape[2];
  const int64_t channels = x.shape[3];
  const int64_t rows = x.shape[0] * down.size;
  for_each_item(context, rows, 8 * rows * across.size * channels, [&](int64_t row, int) {
    const int64_t y = input_position(window, 0, down, row % down.size);
    const bool inside = y >= 0 && y < x.shape[1];
    for (int64_t at = 0, run = 0; at < across.size; at += run) {
      const int64_t column = input_position(window, 1, across, at);
      run = across.gathered ? 1 : across.size - at;
      if (inside && column < width) run = std::min(run, column < 0 ? -column : width - column);
      float* to = staged + (row * across.size + at) * channels;
      if (inside && column >= 0 && column < width) {
        const int64_t pixel = (row / down.size * x.shape[1] + y) * width + column;
        std::memcpy(to, x.as<float>() + pixel * channels, run * channels * sizeof(float));
      } else {
        std::memset(to, 0, run * channels * sizeof(float));
      }
    }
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

// The offset in the image of each output pixel's first tap.
void locate_pixels(const View& out, const TapAxis& down, const TapAxis& across, int64_t channels,
                   const ProductBlock& block, int64_t* offsets) {
  const int64_t height = out.shape[1];
  const int64_t width = out.shape[2];
  int64_t column = block.first_row % width;
  for (int64_t r = 0, line = block.first_row / width; r < block.rows; ++line, column = 0) {
    const int64_t start = (line / height * down.size + line % height * down.stride) * across.size;
    for (; column < width && r < block.rows; ++column)
      offsets[r++] = (start + column * across.stride) * channels;
  }
}

// `widen` is null for filters in float32. Each is used many times, so widening them all first costs little.
void convolve_directly(Context& context, const Layer& layer, void (*widen)(Context&, const View&, float*)) {
  const WeightShape& shape = layer.shape;
  const View& x = layer.x;
  const View& out = layer.out;
  if (out.numel() == 0) return;
  const Window& window = shape.window;
  const int64_t channels = shape.in_channels;
  const bool padded = window.padding[0] != 0 || padded_extent(window, 0, out.shape[1]) > x.shape[1] ||
                      window.padding[1] != 0 || padded_extent(window, 1, out.shape[2]) > x.shape[2];
  const auto axis = [&](int dim) {
    if (padded) return staged_axis(window, dim, out.shape[dim + 1]);
    return TapAxis{x.shape[dim + 1], window.stride[dim], window.dilation[dim], false};
  };
  const TapAxis down = axis(0);
  const TapAxis across = axis(1);

  // The taps of a kernel row are one segment where they are adjacent in memory.
  const int64_t merged_taps = shape.groups == 1 && across.dilation == 1 ? window.size[1] : 1;
  const int64_t segments = window.size[0] * window.size[1] / merged_taps;
  const int64_t table_size = round_up(segments, kLineFloats);
  const int64_t staged_floats = padded ? x.shape[0] * down.size * across.size * channels : 0;
  const int64_t widened_floats = widen != nullptr ? layer.packed.numel() : 0;
  auto* const widened = context.scratch<float>(widened_floats + 2 * table_size + staged_floats);
  if (context.measuring) return;
  if (widen != nullptr) widen(context, layer.packed, widened);
  const float* const packed = widen != nullptr ? widened : layer.packed.as<float>();
  auto* const segment_offsets = reinterpret_cast<int64_t*>(widened + widened_floats);
  for (int64_t y = 0, segment = 0; y < window.size[0]; ++y) {
    for (int64_t tap = 0; tap < window.size[1]; tap += merged_taps) {
      segment_offsets[segment++] = (y * down.dilation * across.size + tap * across.dilation) * channels;
    }
  }
  float* image = padded ? reinterpret_cast<float*>(segment_offsets + table_size) : x.as<float>();
  if (staged_floats > 0) stage_image(context, window, x, down, across, image);

  const bool pointwise =
      down.stride == 1 && across.stride == 1 && down.size == out.shape[1] && across.size == out.shape[2];
  const int64_t rows = out.shape[0] * out.shape[1] * out.shape[2];
  const int64_t columns = shape.out_channels / shape.groups;
  const int64_t group_channels = channels / shape.groups;
  const int64_t group_size = packed_group_size(shape);
  const int64_t cost = shape.groups * product_cost(rows, columns, segments * merged_taps * group_channels);
  const ProductBlocks blocks(rows, columns, ceil_div(useful_tasks(context, cost), shape.groups));
  for_each_item(context, blocks.count() * shape.groups, cost, [&](int64_t item, int) {
    const ProductBlock block = blocks[item / shape.groups];
    const int64_t group = item % shape.groups;
    int64_t row_offsets[kMaxBlockRows];
    if (!pointwise) locate_pixels(out, down, across, channels, block, row_offsets);
    Term moved[kMaxTerms];
    const Product product{.rows = rows,
                          .columns = columns,
                          .depth = merged_taps * group_channels,
                          .a = image + group * group_channels,
                          .a_stride = pointwise ? channels : 0,
                          .row_offsets = pointwise ? nullptr : row_offsets,
                          .segment_offsets = segment_offsets,
                          .segments = segments,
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
