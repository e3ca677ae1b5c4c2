// The gradient of 3x3 filters by Winograd's method: at each point, a matrix product over the tiles.
#include <algorithm>

#include "kernels/images/conv_gradient.h"
#include "kernels/images/winograd.h"
#include "kernels/products/product.h"
#include "kernels/products/tiles.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

constexpr int64_t kTileSide = 4;
constexpr int64_t kTilePoints = 36;
constexpr int64_t kTilesAtOnce = 256;
constexpr int64_t kSumsAtOnce = 1 << 14;  // of each point

class TiledGradient {
 public:
  TiledGradient(Context& context, const Window& window, const View& x, const View& gradient)
      : context_(context),
        window_(window),
        x_(x),
        gradient_(gradient),
        down_(ceil_div(gradient.size(1), kTileSide)),
        across_(ceil_div(gradient.size(2), kTileSide)),
        tiles_(gradient.size(0) * down_ * across_),
        chunk_(round_up(ceil_div(tiles_, ceil_div(tiles_, kTilesAtOnce)), kLineFloats)),
        group_(std::max(tile_set[context.cpu].panel_width, kLineFloats)),
        slice_(std::min(round_up(gradient.size(3), group_), round_up(kSumsAtOnce / x.size(3) + 1, group_))),
        // One more line keeps rows and points out of each other's cache sets.
        row_stride_(chunk_ | kLineFloats),
        inputs_stride_((x.size(3) * row_stride_) | kLineFloats),
        outputs_stride_((round_up(gradient.size(3), group_) * chunk_) | kLineFloats),
        sums_stride_((x.size(3) * slice_) | kLineFloats),
        scratch_(context, kTilePoints * kStagedStride,
                 kMaxPanelWidth + kTilePoints * (inputs_stride_ + outputs_stride_ + sums_stride_)) {}

  void run(float* out) const {
    const int64_t inputs = x_.size(3);
    const int64_t outputs = gradient_.size(3);
    std::fill_n(zeros(), kMaxPanelWidth, 0.0F);
    for (int64_t first = 0; first < tiles_; first += chunk_) {
      const int64_t count = std::min(chunk_, tiles_ - first);
      for_each_item(context_, ceil_div(count, kLineFloats), 32 * kTilePoints * count * (inputs + outputs),
                    [&](int64_t item, int worker) {
                      transform(first, item * kLineFloats, std::min(kLineFloats, count - item * kLineFloats),
                                scratch_.of(worker));
                    });
      for (int64_t column = 0; column < outputs; column += slice_) {
        const int64_t columns = std::min(slice_, outputs - column);
        for_each_item(context_, kTilePoints, kTilePoints * product_cost(inputs, columns, count),
                      [&](int64_t point, int) { multiply_at(point, count, column, columns); });
        for_each_item(context_, inputs, 16 * kTilePoints * inputs * columns, [&](int64_t row, int) {
          float* const taps = out + row * 9 * outputs + column;
          for (int64_t tap = 0; first == 0 && tap < 9; ++tap)
            std::fill_n(taps + tap * outputs, columns, 0.0F);
          winograd_adjoints[context_.cpu].filters(sums() + row * slice_, sums_stride_, columns, taps,
                                                  outputs);
        });
      }
    }
  }

 private:
  static constexpr int64_t kStagedStride = (kLineFloats + 1) * kMaxPanelWidth + kLineFloats;

  float* zeros() const { return scratch_.shared(); }
  float* inputs_at(int64_t point) const {
    return zeros() + kMaxPanelWidth + point * inputs_stride_;
  }  // [channel][tile]
  float* outputs_at(int64_t point) const {
    return inputs_at(kTilePoints) + point * outputs_stride_;
  }  // [group][tile][channel]
  float* sums() const { return outputs_at(kTilePoints); }

  void locate(const View& image, int64_t tile, int64_t side, int64_t channel, const float** pixels) const {
    const bool is_padded = side > kTileSide;
    const int64_t top = tile / across_ % down_ * kTileSide - (is_padded ? window_.padding[0] : 0);
    const int64_t left = tile % across_ * kTileSide - (is_padded ? window_.padding[1] : 0);
    const int64_t height = image.size(1);
    const int64_t width = image.size(2);
    const int64_t channels = image.size(3);
    const float* const first =
        image.as<float>() + tile / across_ / down_ * height * width * channels + channel;
    for (int64_t y = top; y < top + side; ++y) {
      for (int64_t at = left; at < left + side; ++at)
        *pixels++ =
            y >= 0 && y < height && at >= 0 && at < width ? first + (y * width + at) * channels : zeros();
    }
  }

  // Up to a line of the chunk's tiles, from `start` on.
  void transform(int64_t first, int64_t start, int64_t count, float* staged) const {
    const Cpu& cpu = context_.cpu;
    const float* pixels[kTilePoints];
    for (int64_t channel = 0; channel < x_.size(3); channel += kMaxPanelWidth) {
      const int64_t channels = std::min(kMaxPanelWidth, x_.size(3) - channel);
      for (int64_t at = 0; at < count; ++at) {
        locate(x_, first + start + at, kTileSide + 2, channel, pixels);
        large_winograd_transforms[cpu].input(pixels, channels, staged + at * kMaxPanelWidth, kStagedStride);
      }
      for (int64_t point = 0; point < kTilePoints; ++point) {
        transpose_panel[cpu](staged + point * kStagedStride, kMaxPanelWidth, kLineFloats, channels,
                             inputs_at(point) + channel * row_stride_ + start, row_stride_);
      }
    }
    for (int64_t channel = 0; channel < gradient_.size(3); channel += group_) {
      for (int64_t at = start; at < start + count; ++at) {
        locate(gradient_, first + at, kTileSide, channel, pixels);
        winograd_adjoints[cpu].outputs(pixels, std::min(group_, gradient_.size(3) - channel),
                                       outputs_at(0) + channel * chunk_ + at * group_, outputs_stride_);
      }
    }
  }

  void multiply_at(int64_t point, int64_t count, int64_t column, int64_t columns) const {
    for (int64_t at = 0; at < columns; at += group_) {
      multiply(context_.cpu, {.rows = x_.size(3),
                              .columns = std::min(group_, columns - at),
                              .depth = count,
                              .a = inputs_at(point),
                              .a_stride = row_stride_,
                              .b = outputs_at(point) + (column + at) * chunk_,
                              .b_stride = group_,
                              .panel_stride = tile_set[context_.cpu].panel_width,
                              .out = sums() + point * sums_stride_ + at,
                              .out_stride = slice_});
    }
  }

  Context& context_;
  const Window& window_;
  const View& x_;
  const View& gradient_;
  int64_t down_;
  int64_t across_;
  int64_t tiles_;
  int64_t chunk_;  // the tiles of one product
  int64_t group_;  // the output channels that lie together
  int64_t slice_;  // and those whose sums are held at once
  int64_t row_stride_;
  int64_t inputs_stride_;
  int64_t outputs_stride_;
  int64_t sums_stride_;
  WorkerScratch scratch_;
};

}  // namespace

void winograd_filter_gradient(Context& context, const Window& window, const View& x, const View& gradient,
                              const View& out) {
  if (gradient.numel() == 0) return filter_gradient<float>(context, window, 1, x, gradient, out);
  const TiledGradient tiled(context, window, x, gradient);
  if (!context.measuring) tiled.run(out.as<float>());
}

}  // namespace taper::kernels
