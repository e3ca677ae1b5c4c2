#include <array>

#include "kernels/ranges.h"
#include "kernels/vision/bin_taps.h"

namespace taper::kernels {

// Boxes overlap, so threads share out the channels.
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
  const int64_t channels = gradient.size(1);
  for_ranges(context, ceil_div(channels, kWidestChannelBlock), gradient.numel() * kTypicalBinPixels,
             [&](int64_t first, int64_t last, int worker) {
               for (int64_t box = 0; box < gradient.size(0); ++box)
                 walk.walk(box, first * kWidestChannelBlock, std::min(last * kWidestChannelBlock, channels),
                           worker, spread);
             });
}

template void bin_means_gradient<float>(Context&, const View&, const Bins&, bool, const View&);
template void bin_means_gradient<double>(Context&, const View&, const Bins&, bool, const View&);

}  // namespace taper::kernels
