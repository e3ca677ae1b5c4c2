#include "kernels/vision/bins.h"

#include <array>
#include <cfloat>
#include <type_traits>

#include "kernels/ranges.h"
#include "kernels/vision/bin_taps.h"

namespace taper::kernels {
namespace {

template <class T, class Result, class Block>
void bin_maximum(Block block, const View& x, const T* plane, const int64_t* rows, const int64_t* columns,
                 Result* out, int64_t out_stride) {
  constexpr bool kGivesPlaces = std::is_same_v<Result, int64_t>;
  const int64_t stride = x.stride(1);
  std::array<T, Block::kWidth> best;
  std::array<int64_t, Block::kWidth> places;
  best.fill(rows[0] < rows[1] && columns[0] < columns[1] ? -FLT_MAX : 0);
  places.fill(-1);
  for (int64_t row = rows[0]; row < rows[1]; ++row) {
    for (int64_t column = columns[0]; column < columns[1]; ++column) {
      const T* const pixel = plane + row * x.stride(2) + column * x.stride(3);
#pragma GCC unroll 4
      for (int lane = 0; lane < Block::kWidth; ++lane) {
        const T value = pixel[block.offset(lane, stride)];
        if (kGivesPlaces) places[lane] = value > best[lane] ? row * x.size(3) + column : places[lane];
        best[lane] = value > best[lane] ? value : best[lane];
      }
    }
  }
#pragma GCC unroll 32
  for (int lane = 0; lane < Block::kWidth; ++lane)
    out[block.offset(lane, out_stride)] =
        kGivesPlaces ? static_cast<Result>(places[lane]) : static_cast<Result>(best[lane]);
}

}  // namespace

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
  const bool adjacent = x.stride(1) == 1 && out.stride(1) == 1;
  const auto pool = [&](int64_t box, int64_t channel, auto block) {
    const T* const plane = x.as<T>() + bins.images.as<int64_t>()[box] * x.stride(0) + channel * x.stride(1);
    Result* const own = out.as<Result>() + box * out.stride(0) + channel * out.stride(1);
    for (int64_t row = 0; row < out.size(2); ++row) {
      for (int64_t column = 0; column < out.size(3); ++column) {
        bin_maximum(block, x, plane, bins.rows.as<int64_t>() + 2 * (box * out.size(2) + row),
                    bins.columns.as<int64_t>() + 2 * (box * out.size(3) + column),
                    own + row * out.stride(2) + column * out.stride(3), out.stride(1));
      }
    }
  };
  for_ranges(context, out.size(0), out.numel() * kTypicalBinPixels,
             [&](int64_t first, int64_t last, int /*worker*/) {
               for (int64_t box = first; box < last; ++box)
                 for_channel_blocks(0, out.size(1), adjacent,
                                    [&](int64_t channel, auto block) { pool(box, channel, block); });
             });
}

template void bin_means<float>(Context&, const View&, const Bins&, bool, const View&);
template void bin_means<double>(Context&, const View&, const Bins&, bool, const View&);
template void bin_maxima<float, float>(Context&, const View&, const Bins&, const View&);
template void bin_maxima<double, double>(Context&, const View&, const Bins&, const View&);
template void bin_maxima<float, int64_t>(Context&, const View&, const Bins&, const View&);
template void bin_maxima<double, int64_t>(Context&, const View&, const Bins&, const View&);

}  // namespace taper::kernels
