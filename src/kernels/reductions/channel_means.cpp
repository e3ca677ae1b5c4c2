#include <algorithm>
#include <array>

#include "kernels/ranges.h"
#include "kernels/reductions/folds.h"
#include "kernels/reductions/reduce.h"

namespace taper::kernels {

void channel_means(Context& context, const View& images, float divisor, const View& out) {
  constexpr int64_t kChannels = 256;
  constexpr int64_t kPixels = 64;  // short sums keep rounding errors from piling up
  const int64_t pixels = images.shape[1];
  const int64_t channels = images.shape[2];
  const int64_t blocks = ceil_div(channels, kChannels);
  for_ranges(context, out.shape[0] * blocks, images.numel(), [&](int64_t item, int64_t last, int) {
    for (; item < last; ++item) {
      const int64_t first = item % blocks * kChannels;
      const int64_t count = std::min(kChannels, channels - first);
      const float* const x = images.as<float>() + item / blocks * pixels * channels + first;
      std::array<float, kChannels> sums{};
      for (int64_t pixel = 0; pixel < pixels; pixel += kPixels)
        sum_columns[context.cpu](sums.data(), x + pixel * channels, count, 1,
                                 std::min(kPixels, pixels - pixel), channels);
      for (float& sum : sums) sum /= divisor;
      std::copy_n(sums.data(), count, out.as<float>() + item / blocks * channels + first);
    }
  });
}

}  // namespace taper::kernels
