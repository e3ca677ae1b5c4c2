#include "kernels/images/pool_gradient.h"

#include <limits>

#include "kernels/lanes.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

constexpr int64_t kUnpooledChannels = 32;

// The taps [first, last) of the window at `output` that lie inside the image, and where tap 0 would be.
struct TapRange {
  int64_t origin;
  int64_t first;
  int64_t last;
};

TapRange taps_inside(const Window& window, int dim, int64_t output, int64_t size) {
  const int64_t origin = output * window.stride[dim] - window.padding[dim];
  const auto taps_before = [&](int64_t position) {
    return std::min(ceil_div(std::max<int64_t>(position - origin, 0), window.dilation[dim]),
                    window.size[dim]);
  };
  return {origin, taps_before(0), taps_before(size)};
}

// Finds, for `count` channels of one window, the pixel with the maximum, or -1 if the window has none.
template <class T>
void find_maxima(const Window& window, TapRange down, TapRange across, const View& x, const T* image,
                 int64_t count, int32_t* chosen) {
  T best[kUnpooledChannels];
  std::fill_n(best, kUnpooledChannels, -std::numeric_limits<T>::infinity());
  std::fill_n(chosen, kUnpooledChannels, -1);
  for (int64_t i = down.first; i < down.last; ++i) {
    for (int64_t j = across.first; j < across.last; ++j) {
      const auto pixel = static_cast<int32_t>((down.origin + i * window.dilation[0]) * x.size(2) +
                                              across.origin + j * window.dilation[1]);
      const T* const values = image + pixel * x.size(3);
      for_each_lane(count, [&](int64_t c) {
        const T value = values[c];
        const T old = best[c];
        const int32_t holder = chosen[c];
        // All ones if this value takes over. Unlike || and ?:, bits need no branch.
        const int32_t takes =
            -(static_cast<int32_t>(value > old) | static_cast<int32_t>(__builtin_isnan(value) != 0) |
              static_cast<int32_t>(holder < 0));
        chosen[c] = (pixel & takes) | (holder & ~takes);
        best[c] = takes != 0 ? value : old;
      });
    }
  }
}

}  // namespace

template <class T>
Status max_pool_gradient(Context& context, const Window& window, const View& x, const View& gradient,
                         const View& out) {
  const int64_t pixels = x.size(1) * x.size(2);
  const int64_t channels = x.size(3);
  if (pixels > INT32_MAX) return {"an image has over {} pixels, which is the limit", INT32_MAX};
  const int64_t parts = ceil_div(channels, kUnpooledChannels);
  for_each_item(context, x.size(0) * parts, 64 * x.numel(), [&](int64_t item, int) {
    const int64_t first = item % parts * kUnpooledChannels;
    const int64_t count = std::min(kUnpooledChannels, channels - first);
    const int64_t start = item / parts * pixels * channels + first;
    T* const sums = out.as<T>() + start;
    for (int64_t pixel = 0; pixel < pixels; ++pixel) std::fill_n(sums + pixel * channels, count, T{0});
    const T* g = gradient.as<T>() + item / parts * gradient.size(1) * gradient.size(2) * channels + first;
    for (int64_t y = 0; y < gradient.size(1); ++y) {
      const TapRange down = taps_inside(window, 0, y, x.size(1));
      for (int64_t at = 0; at < gradient.size(2); ++at, g += channels) {
        int32_t chosen[kUnpooledChannels];
        find_maxima(window, down, taps_inside(window, 1, at, x.size(2)), x, x.as<T>() + start, count, chosen);
        for (int64_t c = 0; c < count && chosen[0] >= 0; ++c) sums[chosen[c] * channels + c] += g[c];
      }
    }
  });
  return {};
}

template Status max_pool_gradient<float>(Context&, const Window&, const View&, const View&, const View&);
template Status max_pool_gradient<double>(Context&, const Window&, const View&, const View&, const View&);

}  // namespace taper::kernels
