#include "kernels/images/maxima.h"

#include <algorithm>
#include <span>

#include "kernels/lanes.h"
#include "kernels/ranges.h"

namespace taper::kernels {
namespace {

// The best so far of some channels. Positions are as wide as float, so that both go in one vector.
template <class T>
struct Maxima {
  static constexpr int64_t kChannels = 128;

  void take(const T* __restrict pixel, int32_t position) {
    if (is_empty) {
      std::copy_n(pixel, channels, values.begin());
      std::fill_n(positions.begin(), channels, position);
      is_empty = false;
      return;
    }
    for_each_lane(channels, [&](int64_t c) {
      const T value = pixel[c];
      const T best = values[c];
      // NOLINTNEXTLINE(misc-redundant-expression): true for a NaN
      const bool wins = static_cast<bool>(static_cast<int>(value > best) | static_cast<int>(value != value));
      values[c] = wins ? value : best;
      positions[c] ^= (positions[c] ^ position) & -static_cast<int32_t>(wins);
    });
  }

  int64_t channels;
  bool is_empty;
  std::array<T, kChannels> values;
  std::array<int32_t, kChannels> positions;
};

}  // namespace

template <class T>
Status locate_maxima(Context& context, const View& volumes, const std::array<View, 3>& taps,
                     const View& out) {
  if (out.numel() == 0) return {};
  const int64_t* const size = volumes.shape;
  const int64_t area = size[1] * size[2] * size[3];
  if (area > INT32_MAX) return {"cannot pool an image of {} pixels: the limit is 2^31", area};
  const int64_t channels = size[4];
  const int64_t work = out.numel() * taps[0].shape[1] * taps[1].shape[1] * taps[2].shape[1];
  const auto window = [&](int dim, int64_t output) {
    return std::span(taps[dim].as<const int64_t>() + output * taps[dim].shape[1], taps[dim].shape[1]);
  };
  const auto is_inside = [&](int dim, int64_t tap) { return tap >= 0 && tap < size[1 + dim]; };
  const int64_t width = out.shape[3];
  for_ranges(context, out.numel() / channels, work, [&](int64_t first, int64_t last, int) {
    Maxima<T> maxima;
    for (int64_t line = first / width; line * width < last; ++line) {
      const int64_t plane = line / out.shape[2];
      const auto planes = window(0, plane % out.shape[1]);
      const auto rows = window(1, line % out.shape[2]);
      const T* const volume = volumes.as<T>() + plane / out.shape[1] * area * channels;
      for (int64_t pixel = std::max(first, line * width); pixel < std::min(last, (line + 1) * width);
           ++pixel) {
        for (int64_t c = 0; c < channels; c += maxima.channels) {
          maxima.channels = std::min(Maxima<T>::kChannels, channels - c);
          maxima.is_empty = true;
          for (const int64_t z : planes) {
            for (const int64_t y : rows) {
              if (!is_inside(0, z) || !is_inside(1, y)) continue;
              for (const int64_t x : window(2, pixel - line * width)) {
                if (!is_inside(2, x)) continue;
                const int64_t position = (z * size[2] + y) * size[3] + x;
                maxima.take(volume + position * channels + c, static_cast<int32_t>(position));
              }
            }
          }
          if (maxima.is_empty) maxima.positions.fill(0);
          std::copy_n(maxima.positions.begin(), maxima.channels, out.as<int64_t>() + pixel * channels + c);
        }
      }
    }
  });
  return {};
}
template Status locate_maxima<float>(Context&, const View&, const std::array<View, 3>&, const View&);
template Status locate_maxima<double>(Context&, const View&, const std::array<View, 3>&, const View&);
template Status locate_maxima<int64_t>(Context&, const View&, const std::array<View, 3>&, const View&);

}  // namespace taper::kernels
