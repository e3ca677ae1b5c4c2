// Finds the maxima of bins of whole pixels, for bin_maxima and its gradient.
#pragma once

#include <array>
#include <cfloat>

#include "kernels/vision/bin_taps.h"

namespace taper::kernels {

// A place is y * W + x, or -1.
template <class T, int kWidth>
struct Maxima {
  static constexpr int kCount = kWidth;
  std::array<T, kWidth> values;
  std::array<int32_t, kWidth> places;
};

template <bool kWithPlaces, class T, class Block>
[[gnu::always_inline]] inline auto find_maxima(Block block, const View& x, const T* plane,
                                               const int64_t* rows, const int64_t* columns) {
  const int64_t stride = x.stride(1);
  Maxima<T, Block::kWidth> found;
  found.values.fill(rows[0] < rows[1] && columns[0] < columns[1] ? -FLT_MAX : 0);
  found.places.fill(-1);
  for (int64_t row = rows[0]; row < rows[1]; ++row) {
    for (int64_t column = columns[0]; column < columns[1]; ++column) {
      const T* const pixel = plane + row * x.stride(2) + column * x.stride(3);
      const auto place = static_cast<int32_t>(row * x.size(3) + column);
#pragma GCC unroll 4
      for (int lane = 0; lane < Block::kWidth; ++lane) {
        const T value = pixel[block.offset(lane, stride)];
        // Places only grow. This way there is no branch, which would be taken at random.
        if (kWithPlaces)
          found.places[lane] =
              std::max(found.places[lane], place | (int32_t{value > found.values[lane]} - 1));
        found.values[lane] = std::max(found.values[lane], value);
      }
    }
  }
  return found;
}

// Calls body(first channel, offset of that in `pooled`, Maxima) for each bin of one box.
template <bool kWithPlaces, class T, class Body>
void for_each_maximum(const View& x, const Bins& bins, const View& pooled, int64_t box, int64_t first_channel,
                      int64_t last_channel, const Body& body) {
  const T* const image = x.as<T>() + bins.images.as<int64_t>()[box] * x.stride(0);
  const int64_t* const rows = bins.rows.as<int64_t>() + 2 * box * pooled.size(2);
  const int64_t* const columns = bins.columns.as<int64_t>() + 2 * box * pooled.size(3);
  for_channel_blocks(first_channel, last_channel, x.stride(1) == 1, [&](int64_t channel, auto block) {
    const int64_t start = box * pooled.stride(0) + channel * pooled.stride(1);
    for (int64_t row = 0; row < pooled.size(2); ++row) {
      for (int64_t column = 0; column < pooled.size(3); ++column) {
        body(channel, start + row * pooled.stride(2) + column * pooled.stride(3),
             find_maxima<kWithPlaces>(block, x, image + channel * x.stride(1), rows + 2 * row,
                                      columns + 2 * column));
      }
    }
  });
}

}  // namespace taper::kernels
