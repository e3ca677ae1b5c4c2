// Convolution one tap at a time, over only the outputs for which that tap lies inside the image. It is for
// small images and wide dilations, where much of a window is padding.
#include <algorithm>

#include "kernels/lanes.h"
#include "kernels/products/gemm.h"
#include "kernels/products/panels.h"
#include "kernels/products/tiles.h"
#include "kernels/products/weight_format.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

int64_t tap_count(const WeightShape& shape) { return shape.window.size[0] * shape.window.size[1]; }

int64_t tapwise_packed_size(const WeightShape& shape) { return tap_count(shape) * float_matrix_size(shape); }

void pack_tapwise(Context& context, const WeightShape& shape, const View& weights, float* packed) {
  const int64_t width = shape.window.size[1];
  if (weights.numel() == 0) return;
  for (int64_t tap = 0; tap < tap_count(shape); ++tap) {
    View matrix = weights;
    matrix.data +=
        (tap / width * weights.strides[2] + tap % width * weights.strides[3]) * int64_t{sizeof(float)};
    pack_float_matrix(context, shape, matrix, packed + tap * float_matrix_size(shape));
  }
}

// Lists the rows of a block that have this tap, and where in the image they read it. Returns how many.
int64_t find_rows(const Layer& layer, const ProductBlock& block, int64_t tap, int64_t* rows,
                  int64_t* offsets) {
  const Window& window = layer.shape.window;
  const int64_t* const from = layer.x.shape;
  const int64_t* const to = layer.out.shape;
  const int64_t down = tap / window.size[1] * window.dilation[0] - window.padding[0];
  const int64_t across = tap % window.size[1] * window.dilation[1] - window.padding[1];
  int64_t count = 0;
  int64_t column = block.first_row % to[2];
  for (int64_t r = 0, line = block.first_row / to[2]; r < block.rows; ++line, column = 0) {
    const int64_t y = line % to[1] * window.stride[0] + down;
    const int64_t start = (line / to[1] * from[1] + y) * from[2];
    for (; column < to[2] && r < block.rows; ++column, ++r) {
      const int64_t x = column * window.stride[1] + across;
      if (y < 0 || y >= from[1] || x < 0 || x >= from[2]) continue;
      rows[count] = r;
      offsets[count++] = (start + x) * from[3];
    }
  }
  return count;
}

void run_tapwise(Context& context, const Layer& layer) {
  if (layer.out.numel() == 0) return;
  const WeightShape& shape = layer.shape;
  const int64_t columns = shape.out_channels;
  const int64_t pixels = layer.out.numel() / columns;
  const WorkerScratch scratch(context, std::min(pixels, kMaxBlockRows) * columns);
  const int64_t cost = tap_count(shape) * product_cost(pixels, columns, shape.in_channels);
  const ProductBlocks blocks(pixels, columns, useful_tasks(context, cost));
  for_each_item(context, blocks.count(), cost, [&](int64_t item, int worker) {
    const ProductBlock block = blocks[item];
    float* const out = layer.out.as<float>() + block.first_row * columns + block.first_column;
    for (int64_t r = 0; r < block.rows; ++r) std::fill_n(out + r * columns, block.columns, 0.0F);
    int64_t rows[kMaxBlockRows];
    int64_t offsets[kMaxBlockRows];
    for (int64_t tap = 0; tap < tap_count(shape); ++tap) {
      const Product product{.rows = find_rows(layer, block, tap, rows, offsets),
                            .columns = columns,
                            .depth = shape.in_channels,
                            .a = layer.x.as<float>(),
                            .row_offsets = offsets,
                            .b = layer.packed.as<float>() + tap * float_matrix_size(shape),
                            .out = scratch.of(worker),
                            .out_stride = columns};
      multiply(context.cpu, product, {0, product.rows, block.first_column, block.columns});
      for (int64_t at = 0; at < product.rows; ++at) {
        float* const sums = out + rows[at] * columns;
        const float* const terms = product.out + at * columns + block.first_column;
        for_each_lane(block.columns, [&](int64_t c) { sums[c] += terms[c]; });
      }
    }
    Term moved[kMaxTerms];
    finish_rows[context.cpu](layer.epilogue.from(block.first_row, block.first_column, moved), out, columns,
                             block.rows, block.columns, out, columns);
    layer.epilogue.activate(out, columns, block.rows, block.columns);
  });
}

}  // namespace

constinit const WeightFormat kTapwiseFilters = {"tapwise_conv", tapwise_packed_size, pack_tapwise,
                                                run_tapwise};

}  // namespace taper::kernels
