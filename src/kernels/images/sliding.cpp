#include "kernels/images/sliding.h"

#include <algorithm>

#include "kernels/tasks.h"

namespace taper::kernels {

void slide(Context& context, SlidingFunction& function, const Window& window, const View& x,
           const float* weights, const Epilogue& epilogue, const View& out) {
  constexpr int64_t kRunPixels = 256;  // so that threads can share a signal of one row
  const int64_t elements = out.numel();
  if (elements == 0) return;
  const int64_t height = x.shape[1];
  const int64_t width = x.shape[2];
  const int64_t channels = x.shape[3];
  const int64_t runs = ceil_div(out.shape[2], kRunPixels);
  const int64_t cost = 4 * elements * std::min(window.size[0], height) * std::min(window.size[1], width);
  constexpr int64_t kCachedFloats = 1 << 17;
  const bool is_large = !kIsMicrocontroller && x.numel() > kCachedFloats && runs == 1 &&
                        window.stride[0] <= window.size[0] && window.stride[1] <= window.size[1];
  for_each_item(context, out.shape[0] * out.shape[1] * runs, cost, [&](int64_t item, int) {
    const int64_t line = item / runs;
    const int64_t first_pixel = item % runs * kRunPixels;
    const int64_t top = line % out.shape[1] * window.stride[0] - window.padding[0];
    const int64_t first_tap = ceil_div(std::max<int64_t>(-top, 0), window.dilation[0]);
    const int64_t last_tap = std::min(window.size[0], ceil_div(height - top, window.dilation[0]));
    const int64_t pixel = line * out.shape[2] + first_pixel;
    Term moved[kMaxTerms];
    SlidingRun run{.window = window,
                   .channels = channels,
                   .width = width,
                   .input = x.as<float>(),
                   .rows = width > 0 ? last_tap - first_tap : 0,
                   .first_column = first_pixel * window.stride[1] - window.padding[1],
                   .weights = weights,
                   .epilogue = epilogue.from(pixel, 0, moved),
                   .out = out.as<float>() + pixel * channels,
                   .pixels = std::min(kRunPixels, out.shape[2] - first_pixel)};
    if (run.rows > 0) {
      run.input += (line / out.shape[1] * height + top + first_tap * window.dilation[0]) * width * channels;
      if (weights != nullptr) run.weights += first_tap * window.size[1] * round_up(channels, kLineFloats);
    }
    run.ahead = reinterpret_cast<uintptr_t>(run.out);
    if (is_large) {
      run.ahead = reinterpret_cast<uintptr_t>(run.input) + run.rows * width * channels * sizeof(float);
      run.lines_ahead = window.stride[0] * window.stride[1];
    }
    function(run);
    epilogue.activate(run.out, channels, run.pixels, channels);
  });
}

}  // namespace taper::kernels
