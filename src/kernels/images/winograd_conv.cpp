// 3x3 convolution by Winograd's F(4x4, 3x3): a matrix product at each of 36 points, between two transforms.
// A NaN or an infinity in the input may reach every output of the tiles that read it.
#include <algorithm>
#include <cstring>

#include "kernels/images/conv.h"
#include "kernels/images/winograd.h"
#include "kernels/products/panels.h"
#include "kernels/products/product.h"
#include "kernels/products/tiles.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

// Weights are stored in the order of their use: [slice of output channels][point][packed matrix].
constexpr int64_t kSliceChannels = kMaxPanelWidth;

bool winograd_suits(const ConvShape& shape, int64_t pixels) {
  const Window& window = shape.window;
  for (int dim = 0; dim < 2; ++dim) {
    if (window.size[dim] != 3 || window.stride[dim] != 1 || window.dilation[dim] != 1) return false;
  }
  // The weights grow fourfold, so on small images reading them takes longer than the multiplies saved.
  return shape.groups == 1 && pixels >= 100 && shape.in_channels > 0 &&
         shape.in_channels % kLineFloats == 0 && shape.out_channels % kLineFloats == 0;
}

int64_t winograd_packed_size(const ConvShape& shape) {
  return kWinogradPoints * shape.in_channels * shape.out_channels;
}

// Evaluates three taps at the six points, for a slice of filters. The stride counts slices.
void spread_taps(const float* __restrict taps, float* __restrict points, int64_t point_stride) {
  static constexpr float kPowers[kWinogradInputs][3] = {{1.0F / 4, 0, 0},
                                                        {-1.0F / 6, -1.0F / 6, -1.0F / 6},
                                                        {-1.0F / 6, 1.0F / 6, -1.0F / 6},
                                                        {1.0F / 24, 1.0F / 12, 1.0F / 6},
                                                        {1.0F / 24, -1.0F / 12, 1.0F / 6},
                                                        {0, 0, 1}};
  for (const auto& powers : kPowers) {
    for (int64_t c = 0; c < kSliceChannels; ++c) {
      points[c] = powers[0] * taps[c] + powers[1] * taps[kSliceChannels + c] +
                  powers[2] * taps[2 * kSliceChannels + c];
    }
    points += point_stride * kSliceChannels;
  }
}

void pack_winograd(Context& context, const ConvShape& shape, const View& weights, float* packed) {
  const int64_t depth = shape.in_channels;
  const int64_t* strides = weights.strides;
  const int64_t slices = ceil_div(shape.out_channels, kSliceChannels);
  for_each_item(context, slices * depth, 32 * winograd_packed_size(shape), [&](int64_t item, int) {
    const int64_t first = item / depth * kSliceChannels;
    const int64_t k = item % depth;
    const int64_t columns = std::min(kSliceChannels, shape.out_channels - first);
    float taps[3 * kSliceChannels];
    float half_done[3 * kWinogradInputs * kSliceChannels];
    float points[kWinogradInputs * kSliceChannels];
    for (int64_t y = 0; y < 3; ++y) {
      const float* row = weights.as<float>() + first * strides[0] + k * strides[1] + y * strides[2];
      pack_panel({row, columns, 3, strides[0], strides[3]}, kSliceChannels, taps);
      spread_taps(taps, half_done + y * kSliceChannels, 3);
    }
    for (int64_t x = 0; x < kWinogradInputs; ++x) {
      spread_taps(half_done + x * 3 * kSliceChannels, points, 1);
      for (int64_t y = 0; y < kWinogradInputs; ++y) {
        float* matrix = packed + (first * kWinogradPoints + (y * kWinogradInputs + x) * columns) * depth;
        pack_panels({points + y * kSliceChannels, columns, 1, 1, 0}, k, depth, matrix);
      }
    }
  });
}

struct TileCorner {
  int64_t image;
  int64_t y;
  int64_t x;
};

TileCorner tile_corner(const View& out, int64_t tile) {
  const int64_t down = ceil_div(out.shape[1], kWinogradOutputs);
  const int64_t across = ceil_div(out.shape[2], kWinogradOutputs);
  return {tile / across / down, tile / across % down * kWinogradOutputs, tile % across * kWinogradOutputs};
}

void locate_tile_inputs(const Window& window, const View& x, const TileCorner& corner, const float* zeros,
                        const float** pixels) {
  for (int64_t i = 0; i < kWinogradInputs; ++i) {
    const int64_t y = corner.y + i - window.padding[0];
    for (int64_t j = 0; j < kWinogradInputs; ++j) {
      const int64_t column = corner.x + j - window.padding[1];
      const bool inside = y >= 0 && y < x.shape[1] && column >= 0 && column < x.shape[2];
      const int64_t pixel = (corner.image * x.shape[1] + y) * x.shape[2] + column;
      *pixels++ = inside ? x.as<float>() + pixel * x.shape[3] : zeros;
    }
  }
}

WinogradTile output_tile(const View& out, const Epilogue& epilogue, const TileCorner& corner,
                         int64_t channel) {
  const int64_t row_stride = out.shape[2] * out.shape[3];
  const int64_t offset =
      (corner.image * out.shape[1] + corner.y) * row_stride + corner.x * out.shape[3] + channel;
  WinogradTile tile{.out = out.as<float>() + offset,
                    .row_stride = row_stride,
                    .pixel_stride = out.shape[3],
                    .rows = std::min(kWinogradOutputs, out.shape[1] - corner.y),
                    .columns = std::min(kWinogradOutputs, out.shape[2] - corner.x),
                    .epilogue = epilogue};
  if (epilogue.bias != nullptr) tile.epilogue.bias += channel;
  if (epilogue.residual != nullptr) tile.epilogue.residual += offset;
  return tile;
}

void run_winograd(Context& context, const ConvShape& shape, const View& x, const float* packed,
                  const Epilogue& epilogue, const View& out) {
  if (out.numel() == 0) return;
  const WinogradTransforms& transforms = *winograd_transforms;
  const int64_t depth = shape.in_channels;
  const int64_t tiles =
      out.shape[0] * ceil_div(out.shape[1], kWinogradOutputs) * ceil_div(out.shape[2], kWinogradOutputs);
  // A block of tiles should stay in L2 between the transforms, yet repay reading all the weights.
  constexpr int64_t kBlockUnits = 5;
  const int64_t units = ceil_div(tiles, kTallTile);
  const int64_t blocks = ceil_div(units, kBlockUnits);
  const int64_t block_tiles = std::min(tiles, ceil_div(units, blocks) * kTallTile);
  const int64_t slices = ceil_div(shape.out_channels, kSliceChannels);
  // One more line keeps a tile's points out of each other's cache sets.
  const int64_t input_stride = (block_tiles * depth) | kLineFloats;
  const int64_t output_stride = (block_tiles * kSliceChannels) | kLineFloats;
  const WorkerScratch scratch(context, kWinogradPoints * (input_stride + output_stride) + depth);

  const int64_t cost = kWinogradPoints * product_cost(tiles, shape.out_channels, depth);
  for_each_item(context, blocks * slices, cost, [&](int64_t item, int worker) {
    const int64_t first_tile = item / slices * units / blocks * kTallTile;
    const int64_t rows = std::min(tiles, (item / slices + 1) * units / blocks * kTallTile) - first_tile;
    const int64_t channel = item % slices * kSliceChannels;
    const int64_t columns = std::min(kSliceChannels, shape.out_channels - channel);
    float* inputs = scratch.of(worker);
    float* outputs = inputs + kWinogradPoints * input_stride;
    if (scratch.needs_filling(worker, first_tile)) {
      float* zeros = outputs + kWinogradPoints * output_stride;
      std::memset(zeros, 0, depth * sizeof(float));
      for (int64_t r = 0; r < rows; ++r) {
        const float* pixels[kWinogradPoints];
        locate_tile_inputs(shape.window, x, tile_corner(out, first_tile + r), zeros, pixels);
        transforms.input(pixels, depth, inputs + r * depth, input_stride);
      }
    }
    Product product{
        .rows = rows, .columns = columns, .depth = depth, .a_stride = depth, .out_stride = columns};
    for (int64_t point = 0; point < kWinogradPoints; ++point) {
      product.a = inputs + point * input_stride;
      product.b = packed + (channel * kWinogradPoints + point * columns) * depth;
      product.out = outputs + point * output_stride;
      multiply(product);
    }
    for (int64_t r = 0; r < rows; ++r) {
      const WinogradTile tile = output_tile(out, epilogue, tile_corner(out, first_tile + r), channel);
      transforms.output(outputs + r * columns, output_stride, columns, tile);
      for (int64_t y = 0; y < tile.rows && epilogue.hardswish; ++y) {
        (*hardswish_block)(tile.out + y * tile.row_stride, tile.pixel_stride, tile.columns, columns);
      }
    }
  });
}

}  // namespace

constinit const ConvAlgorithm kWinogradConv = {winograd_suits, winograd_packed_size, pack_winograd,
                                               run_winograd};

}  // namespace taper::kernels
