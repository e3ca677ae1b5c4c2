#include <array>

#include "kernels/ranges.h"
#include "kernels/vision/bin_taps.h"
#include "kernels/vision/pixel_bins.h"

namespace taper::kernels {
namespace {

// Boxes overlap, so threads share out the channels. Calls body(box, first channel, last channel, worker).
template <class Body>
void for_boxes_by_channel(Context& context, const View& pooled, const Body& body) {
  const int64_t channels = pooled.size(1);
  for_ranges(context, ceil_div(channels, kWidestChannelBlock), pooled.numel() * kTypicalBinPixels,
             [&](int64_t first, int64_t last, int worker) {
               for (int64_t box = 0; box < pooled.size(0); ++box)
                 body(box, first * kWidestChannelBlock, std::min(last * kWidestChannelBlock, channels),
                      worker);
             });
}

}  // namespace

template <class T>
void bin_means_gradient(Context& context, const View& gradient, const Bins& bins, bool by_position,
                        const View& out) {
  const BinWalk<T> walk(context, out, bins, by_position, gradient);
  if (context.measuring) return;
  std::fill_n(out.as<T>(), out.numel(), T{0});
  const auto spread = [stride = walk.channel_stride(), own_stride = gradient.stride(1)](
                          auto block, T* plane, const T* own, auto rows, auto columns) {
    std::array<T, block.kWidth> values;
#pragma GCC unroll 4
    for (int lane = 0; lane < block.kWidth; ++lane) values[lane] = own[block.offset(lane, own_stride)];
    for (const Tap<T>& row : rows) {
      for (const Tap<T>& column : columns) {
        T* const pixel = plane + row.offset + column.offset;
        const T weight = row.weight * column.weight;
#pragma GCC unroll 4
        for (int lane = 0; lane < block.kWidth; ++lane)
          pixel[block.offset(lane, stride)] += weight * values[lane];
      }
    }
  };
  for_boxes_by_channel(context, gradient, [&](int64_t box, int64_t first, int64_t last, int worker) {
    walk.walk(box, first, last, worker, spread);
  });
}

template <class T>
void bin_maxima_gradient(Context& context, const View& x, const View& gradient, const Bins& bins,
                         const View& out) {
  std::fill_n(out.as<T>(), out.numel(), T{0});
  for_boxes_by_channel(context, gradient, [&](int64_t box, int64_t first, int64_t last, int /*worker*/) {
    T* const image = out.as<T>() + bins.images.as<int64_t>()[box] * out.stride(0);
    for_each_maximum<true, T>(x, bins, gradient, box, first, last,
                              [&](int64_t channel, int64_t at, const auto& found) {
#pragma GCC unroll 4
                                for (int64_t lane = 0; lane < found.kCount; ++lane) {
                                  if (found.places[lane] >= 0)
                                    image[(channel + lane) * out.stride(1) + found.places[lane]] +=
                                        gradient.as<T>()[at + lane * gradient.stride(1)];
                                }
                              });
  });
}

template void bin_maxima_gradient<float>(Context&, const View&, const View&, const Bins&, const View&);
template void bin_maxima_gradient<double>(Context&, const View&, const View&, const Bins&, const View&);
template void bin_means_gradient<float>(Context&, const View&, const Bins&, bool, const View&);
template void bin_means_gradient<double>(Context&, const View&, const Bins&, bool, const View&);

}  // namespace taper::kernels
