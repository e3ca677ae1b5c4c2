#include "kernels/images/sample.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "kernels/images/blend.h"
#include "kernels/ranges.h"

namespace taper::kernels {
namespace {

constexpr int64_t kTableEntries = 512;

// Far enough below zero that a sum with any other position stays there.
constexpr int64_t kOutside = -(int64_t{1} << 58);

// The taps of some points, each the product of one from every dimension.
struct Table {
  // From `known` taps of each point to as many for each of this dimension's. Those come last.
  void nest(const View& pixels, const View& shares, int64_t first, int64_t known, int64_t size,
            int64_t step) {
    for (int64_t tap = pixels.shape[0]; tap-- > 0;) {
      const float* const at = pixels.as<float>() + tap * pixels.shape[1] + first;
      const float* const share = shares.as<float>() + tap * pixels.shape[1] + first;
      for (int64_t point = 0; point < points; ++point) {
        const bool inside = at[point] >= 0 && at[point] < static_cast<double>(size);
        const int64_t offset = inside ? static_cast<int64_t>(at[point]) * step : kOutside;
        for (int64_t from = point * count; from < point * count + known; ++from) {
          taps[from + tap * known] = taps[from] + offset;
          weights[from + tap * known] = weights[from] * share[point];
        }
      }
    }
  }

  int64_t points;
  int64_t count;
  std::array<int64_t, kTableEntries> taps;
  std::array<float, kTableEntries> weights;
};

}  // namespace

void sample(Context& context, const View& images, std::span<const View> pixels, std::span<const View> weights,
            bool keeps_nan, const View& out) {
  if (out.numel() == 0) return;
  const int64_t channels = out.shape[1];
  const int64_t points = out.shape[0] / images.shape[0];
  const int64_t area = images.numel() / images.shape[0] / channels;
  int64_t count = 1;
  for (const View& taps : pixels) count *= taps.shape[0];
  const int64_t step = kTableEntries / count;
  const int64_t blocks = ceil_div(points, step);
  for_ranges(context, images.shape[0] * blocks, out.shape[0] * count * (channels + 8),
             [&](int64_t item, int64_t last, int) {
               for (Table table; item < last; ++item) {
                 const int64_t image = item / blocks;
                 const int64_t first = image * points + item % blocks * step;
                 table.points = std::min(step, (image + 1) * points - first);
                 table.count = count;
                 for (int64_t point = 0; point < table.points; ++point) {
                   table.taps[point * count] = image * area;
                   table.weights[point * count] = 1;
                 }
                 for (int64_t dim = std::ssize(pixels), known = 1, below = 1; dim-- > 0;) {
                   table.nest(pixels[dim], weights[dim], first, known, images.shape[1 + dim], below);
                   known *= pixels[dim].shape[0];
                   below *= images.shape[1 + dim];
                 }
                 for (int64_t at = 0; keeps_nan && area > 0 && at < table.points * count; ++at) {
                   if (std::isnan(table.weights[at])) table.taps[at] = 0;
                 }
                 const int64_t run = channels * static_cast<int64_t>(sizeof(float));
                 blend_floats[context.cpu]({.source = images.data,
                                            .origin = 0,
                                            .source_step = run,
                                            .out = out.data + first * run,
                                            .out_step = run,
                                            .width = channels,
                                            .outputs = table.points,
                                            .count = count,
                                            .taps = table.taps.data(),
                                            .weights = table.weights.data(),
                                            .shift = 0});
               }
             });
}

}  // namespace taper::kernels
