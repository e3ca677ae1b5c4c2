#include "kernels/vision/bins.h"

#include <array>
#include <type_traits>

#include "kernels/ranges.h"
#include "kernels/vision/bin_taps.h"
#include "kernels/vision/pixel_bins.h"

namespace taper::kernels {

template <class T>
void bin_means(Context& context, const View& x, const Bins& bins, bool by_position, const View& out) {
  const BinWalk<T> walk(context, x, bins, by_position, out);
  if (context.measuring) return;
  const auto mean = [stride = walk.channel_stride(), out_stride = out.stride(1)](
                        auto block, const T* plane, T* result, auto rows, auto columns) {
    std::array<T, block.kWidth> sums{};
    for (const Tap<T>& row : rows) {
      for (const Tap<T>& column : columns) {
        const T* const pixel = plane + row.offset + column.offset;
        const T weight = row.weight * column.weight;
#pragma GCC unroll 32
        for (int lane = 0; lane < block.kWidth; ++lane)
          sums[lane] += weight * pixel[block.offset(lane, stride)];
      }
    }
#pragma GCC unroll 32
    for (int lane = 0; lane < block.kWidth; ++lane) result[block.offset(lane, out_stride)] = sums[lane];
  };
  for_ranges(context, out.size(0), out.numel() * kTypicalBinPixels,
             [&](int64_t first, int64_t last, int worker) {
               for (int64_t box = first; box < last; ++box) walk.walk(box, 0, out.size(1), worker, mean);
             });
}

template <class T, class Result>
void bin_maxima(Context& context, const View& x, const Bins& bins, const View& out) {
  constexpr bool kGivesPlaces = std::is_same_v<Result, int64_t>;
  const auto store = [results = out.as<Result>(), stride = out.stride(1)](int64_t /*channel*/, int64_t at,
                                                                          const auto& found) {
#pragma GCC unroll 4
    for (int64_t lane = 0; lane < found.kCount; ++lane)
      results[at + lane * stride] =
          kGivesPlaces ? static_cast<Result>(found.places[lane]) : static_cast<Result>(found.values[lane]);
  };
  for_ranges(context, out.size(0), out.numel() * kTypicalBinPixels,
             [&](int64_t first, int64_t last, int /*worker*/) {
               for (int64_t box = first; box < last; ++box)
                 for_each_maximum<kGivesPlaces, T>(x, bins, out, box, 0, out.size(1), store);
             });
}

template void bin_means<float>(Context&, const View&, const Bins&, bool, const View&);
template void bin_means<double>(Context&, const View&, const Bins&, bool, const View&);
template void bin_maxima<float, float>(Context&, const View&, const Bins&, const View&);
template void bin_maxima<double, double>(Context&, const View&, const Bins&, const View&);
template void bin_maxima<float, int64_t>(Context&, const View&, const Bins&, const View&);
template void bin_maxima<double, int64_t>(Context&, const View&, const Bins&, const View&);

}  // namespace taper::kernels
