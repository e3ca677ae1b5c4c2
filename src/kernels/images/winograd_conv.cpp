// 3x3 convolution by Winograd's method: a matrix product at each point of a tile, between two transforms.
#include <algorithm>
#include <array>
#include <cstring>

#include "kernels/images/winograd.h"
#include "kernels/products/panels.h"
#include "kernels/products/product.h"
#include "kernels/products/tiles.h"
#include "kernels/products/weight_format.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

// Weights are stored in the order of their use: [slice of output channels][point][packed matrix].
constexpr int64_t kSliceChannels = kMaxPanelWidth;

constexpr int64_t kMaxInputs = 6;

struct Tiling {
  int64_t outputs;                                      // along each side
  std::array<std::array<float, 3>, kMaxInputs> powers;  // evaluate three taps at each point
  const PerLevel<const WinogradTransforms>* transforms;

  int64_t inputs() const { return outputs + 2; }
  int64_t points() const { return inputs() * inputs(); }
};

constexpr Tiling kSmallTile = {
    2, {{{1, 0, 0}, {0.5F, 0.5F, 0.5F}, {0.5F, -0.5F, 0.5F}, {0, 0, 1}}}, &small_winograd_transforms};
constexpr Tiling kLargeTile = {4,
                               {{{1.0F / 4, 0, 0},
                                 {-1.0F / 6, -1.0F / 6, -1.0F / 6},
                                 {-1.0F / 6, 1.0F / 6, -1.0F / 6},
                                 {1.0F / 24, 1.0F / 12, 1.0F / 6},
                                 {1.0F / 24, -1.0F / 12, 1.0F / 6},
                                 {0, 0, 1}}},
                               &large_winograd_transforms};

template <const Tiling& kTiling>
int64_t winograd_packed_size(const WeightShape& shape) {
  return kTiling.points() * shape.in_channels * shape.out_channels;
}

// For a slice of filters. The stride counts slices.
void spread_taps(const Tiling& tiling, const float* __restrict taps, float* __restrict points,
                 int64_t point_stride) {
  for (int64_t point = 0; point < tiling.inputs(); ++point, points += point_stride * kSliceChannels) {
    const std::array<float, 3> powers = tiling.powers[point];
    for (int64_t c = 0; c < kSliceChannels; ++c) {
      points[c] = powers[0] * taps[c] + powers[1] * taps[kSliceChannels + c] +
                  powers[2] * taps[2 * kSliceChannels + c];
    }
  }
}

template <const Tiling& kTiling>
void pack_winograd(Context& context, const WeightShape& shape, const View& weights, float* packed) {
  const int64_t depth = shape.in_channels;
  const int64_t* strides = weights.strides;
  const int64_t slices = ceil_div(shape.out_channels, kSliceChannels);
  for_each_item(context, slices * depth, 32 * winograd_packed_size<kTiling>(shape), [&](int64_t item, int) {
    const int64_t first = item / depth * kSliceChannels;
    const int64_t k = item % depth;
    const int64_t columns = std::min(kSliceChannels, shape.out_channels - first);
    float taps[3 * kSliceChannels];
    float half_done[3 * kMaxInputs * kSliceChannels];
    float points[kMaxInputs * kSliceChannels];
    for (int64_t y = 0; y < 3; ++y) {
      const float* row = weights.as<float>() + first * strides[0] + k * strides[1] + y * strides[2];
      pack_panel(context.cpu, {row, columns, 3, strides[0], strides[3]}, kSliceChannels, taps);
      spread_taps(kTiling, taps, half_done + y * kSliceChannels, 3);
    }
    for (int64_t x = 0; x < kTiling.inputs(); ++x) {
      spread_taps(kTiling, half_done + x * 3 * kSliceChannels, points, 1);
      for (int64_t y = 0; y < kTiling.inputs(); ++y) {
        float* matrix = packed + (first * kTiling.points() + (y * kTiling.inputs() + x) * columns) * depth;
        pack_panels(context.cpu, {points + y * kSliceChannels, columns, 1, 1, 0}, k, depth, matrix);
      }
    }
  });
}

struct TileCorner {
  int64_t image;
  int64_t y;
  int64_t x;
};

TileCorner tile_corner(const View& out, int64_t side, int64_t tile) {
  const int64_t down = ceil_div(out.shape[1], side);
  const int64_t across = ceil_div(out.shape[2], side);
  return {tile / across / down, tile / across % down * side, tile % across * side};
}

void locate_inputs(const Layer& layer, const TileCorner& corner, int64_t side, const float* zeros,
                   const float** pixels) {
  const View& x = layer.x;
  for (int64_t i = 0; i < side; ++i) {
    const int64_t y = corner.y + i - layer.shape.window.padding[0];
    for (int64_t j = 0; j < side; ++j) {
      const int64_t column = corner.x + j - layer.shape.window.padding[1];
      const bool inside = y >= 0 && y < x.shape[1] && column >= 0 && column < x.shape[2];
      const int64_t pixel = (corner.image * x.shape[1] + y) * x.shape[2] + column;
      *pixels++ = inside ? x.as<float>() + pixel * x.shape[3] : zeros;
    }
  }
}

// The transforms turn an infinity into NaNs, and spread those over the tile. This sums as the definition
// does.
[[gnu::cold, gnu::noinline]] void convolve_plainly(const Cpu& cpu, const Layer& layer,
                                                   const TileCorner& corner, const WinogradTile& tile,
                                                   int64_t first_channel, int64_t channels,
                                                   const float* zeros) {
  const int64_t* strides = layer.plain.strides;
  for (int64_t at = 0; at < tile.rows * tile.columns; ++at) {
    const int64_t y = at / tile.columns;
    const int64_t x = at % tile.columns;
    const float* pixels[9];
    locate_inputs(layer, {corner.image, corner.y + y, corner.x + x}, 3, zeros, pixels);
    float* const out = tile.out + (y * tile.width + x) * tile.pixel_stride;
    for (int64_t c = 0; c < channels; ++c) {
      const float* filter = layer.plain.as<float>() + (first_channel + c) * strides[0];
      float sum = 0;
      for (int64_t k = 0; k < layer.shape.in_channels && !std::isnan(sum); ++k, filter += strides[1]) {
        for (int tap = 0; tap < 9; ++tap)
          sum += pixels[tap][k] * filter[tap / 3 * strides[2] + tap % 3 * strides[3]];
      }
      out[c] = sum;
    }
    Term moved[kMaxTerms];
    finish_rows[cpu](tile.epilogue.from(y * tile.width + x, 0, moved), out, 0, 1, channels, out, 0);
  }
}

template <const Tiling& kTiling>
void run_winograd(Context& context, const Layer& layer) {
  const View& out = layer.out;
  if (out.numel() == 0) return;
  const WinogradTransforms& transforms = (*kTiling.transforms)[context.cpu];
  const int64_t side = kTiling.outputs;
  const int64_t points = kTiling.points();
  const int64_t depth = layer.shape.in_channels;
  const int64_t channels = layer.shape.out_channels;
  const int64_t tiles = out.shape[0] * ceil_div(out.shape[1], side) * ceil_div(out.shape[2], side);
  // A block of tiles should stay in L2 between the transforms, yet repay reading all the weights.
  const int64_t block_units = 180 / points;
  const int64_t units = ceil_div(tiles, kTallTile);
  const int64_t blocks = ceil_div(units, block_units);
  const int64_t block_tiles = std::min(tiles, ceil_div(units, blocks) * kTallTile);
  const int64_t slices = ceil_div(channels, kSliceChannels);
  // One more line keeps a tile's points out of each other's cache sets.
  const int64_t input_stride = (block_tiles * depth) | kLineFloats;
  const int64_t output_stride = (block_tiles * kSliceChannels) | kLineFloats;
  const WorkerScratch scratch(context, points * (input_stride + output_stride) + depth);
  if (context.measuring) return;

  const int64_t cost = points * product_cost(tiles, channels, depth);
  for_each_item(context, blocks * slices, cost, [&](int64_t item, int worker) {
    const int64_t first_tile = item / slices * units / blocks * kTallTile;
    const int64_t rows = std::min(tiles, (item / slices + 1) * units / blocks * kTallTile) - first_tile;
    const int64_t channel = item % slices * kSliceChannels;
    const int64_t columns = std::min(kSliceChannels, channels - channel);
    float* inputs = scratch.of(worker);
    float* outputs = inputs + kTiling.points() * input_stride;
    float* zeros = outputs + kTiling.points() * output_stride;
    if (scratch.needs_filling(worker, first_tile)) {
      std::memset(zeros, 0, depth * sizeof(float));
      for (int64_t r = 0; r < rows; ++r) {
        const float* pixels[kMaxInputs * kMaxInputs];
        locate_inputs(layer, tile_corner(out, kTiling.outputs, first_tile + r), kTiling.inputs(), zeros,
                      pixels);
        transforms.input(pixels, depth, inputs + r * depth, input_stride);
      }
    }
    Product product{
        .rows = rows, .columns = columns, .depth = depth, .a_stride = depth, .out_stride = columns};
    for (int64_t point = 0; point < kTiling.points(); ++point) {
      product.a = inputs + point * input_stride;
      product.b = layer.packed.as<float>() + (channel * kTiling.points() + point * columns) * depth;
      product.out = outputs + point * output_stride;
      multiply(context.cpu, product);
    }
    for (int64_t r = 0; r < rows; ++r) {
      const TileCorner corner = tile_corner(out, kTiling.outputs, first_tile + r);
      const int64_t pixel = (corner.image * out.shape[1] + corner.y) * out.shape[2] + corner.x;
      Term moved[kMaxTerms];
      const WinogradTile tile{.out = out.as<float>() + pixel * channels + channel,
                              .width = out.shape[2],
                              .pixel_stride = channels,
                              .rows = std::min(kTiling.outputs, out.shape[1] - corner.y),
                              .columns = std::min(kTiling.outputs, out.shape[2] - corner.x),
                              .epilogue = layer.epilogue.from(pixel, channel, moved)};
      if (!transforms.output(outputs + r * columns, output_stride, columns, tile))
        convolve_plainly(context.cpu, layer, corner, tile, channel, columns, zeros);
      for (int64_t y = 0; y < tile.rows && layer.epilogue.activation != nullptr; ++y)
        layer.epilogue.activate(tile.out + y * tile.width * channels, channels, tile.columns, columns);
    }
  });
}

template <const Tiling& kTiling>
constexpr WeightFormat winograd_format(const char* name) {
  return {.name = name,
          .packed_size = winograd_packed_size<kTiling>,
          .pack = pack_winograd<kTiling>,
          .run = run_winograd<kTiling>,
          .needs_plain = true};
}

}  // namespace

constinit const WeightFormat kSmallWinogradFilters = winograd_format<kSmallTile>("small_winograd_conv");
constinit const WeightFormat kLargeWinogradFilters = winograd_format<kLargeTile>("winograd_conv");

}  // namespace taper::kernels
