// Depthwise convolution and pooling of bytes. A band of the image at a time is widened to floats, which stay
// in the cache for the float32 routines.
#include <algorithm>

#include "kernels/images/sliding.h"
#include "kernels/quantized/byte_loops.h"
#include "kernels/quantized/formats.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

constexpr int64_t kBandFloats = 48 << 10;

struct ByteSliding {
  SlidingFunction& function;
  const Window& window;
  const float* weights = nullptr;
  Epilogue epilogue{};
  float scale = 1;
  float zero = 0;
  ByteEnds bytes{.out_inverse = 1};
};

void slide_bytes(Context& context, const ByteSliding& sliding, const View& x, const View& out) {
  if (out.numel() == 0) return;
  const Window& window = sliding.window;
  const int64_t in_line = x.shape[2] * x.shape[3];
  const int64_t out_line = out.shape[2] * out.shape[3];
  const int64_t reach = (window.size[0] - 1) * window.dilation[0] + 1;
  const int64_t cost =
      8 * out.numel() * std::min(window.size[0], x.shape[1]) * std::min(window.size[1], x.shape[2]);
  const int64_t fitting = kBandFloats / std::max<int64_t>(in_line, 1) / window.stride[0];
  const int64_t wanted =
      ceil_div(std::min<int64_t>(useful_tasks(context, cost), context.workers()), out.shape[0]);
  const int64_t lines =
      ceil_div(out.shape[1], std::max(ceil_div(out.shape[1], std::max<int64_t>(fitting, 2)), wanted));
  const int64_t bands = ceil_div(out.shape[1], lines);
  const int64_t band_floats =
      round_up(std::min((lines - 1) * window.stride[0] + reach, x.shape[1]) * in_line, kLineFloats);
  const WorkerScratch scratch(context, band_floats + out_line);
  if (context.measuring) return;
  for_each_item(context, out.shape[0] * bands, cost, [&](int64_t item, int worker) {
    const int64_t image = item / bands;
    const int64_t first = item % bands * lines;
    const int64_t last = std::min(first + lines, out.shape[1]);
    const auto top_of = [&](int64_t line) { return line * window.stride[0] - window.padding[0]; };
    const int64_t start = std::clamp<int64_t>(top_of(first), 0, x.shape[1]);
    float* const band = scratch.of(worker);
    Context alone(nullptr, nullptr);
    for (int64_t line = first, filled = start; line < last; ++line) {
      const int64_t end = std::clamp(top_of(line) + reach, filled, x.shape[1]);
      (*dequantize_run)(x.as<uint8_t>() + (image * x.shape[1] + filled) * in_line, (end - filled) * in_line,
                        sliding.scale, sliding.zero, band + (filled - start) * in_line);
      filled = end;

      const int64_t at = (image * out.shape[1] + line) * out_line;
      const bool gives_bytes = out.dtype == DType::kUInt8;
      float* const results = gives_bytes ? band + band_floats : out.as<float>() + at;
      const int64_t top = std::clamp(top_of(line), start, end);
      const int64_t x_shape[] = {1, end - top, x.shape[2], x.shape[3]};
      const int64_t out_shape[] = {1, 1, out.shape[2], out.shape[3]};
      Window own = window;
      own.padding[0] = top - top_of(line);
      Term moved[kMaxTerms];
      slide(alone, sliding.function, own,
            {reinterpret_cast<std::byte*>(band + (top - start) * in_line), x_shape, nullptr, 4},
            sliding.weights, sliding.epilogue.from(at / out.shape[3], 0, moved),
            {reinterpret_cast<std::byte*>(results), out_shape, nullptr, 4});
      if (gives_bytes)
        (*quantize_run)(results, out_line, sliding.bytes.out_inverse, sliding.bytes.out_zero,
                        out.as<uint8_t>() + at);
    }
  });
}

void run_byte_depthwise(Context& context, const Layer& layer) {
  ByteSliding sliding{*slide_weights, layer.shape.window, layer.packed.as<float>(), layer.epilogue};
  if (!context.measuring) {
    sliding.scale = layer.plain.as<float>()[0];
    sliding.zero = layer.plain.as<float>()[layer.plain.strides[1]];
    if (layer.bytes != nullptr) sliding.bytes = *layer.bytes;
  }
  slide_bytes(context, sliding, layer.x, layer.out);
}

}  // namespace

constinit const WeightFormat kDepthwiseOnBytes = {"byte_depthwise_conv", nullptr, nullptr,
                                                  run_byte_depthwise};

void max_pool_bytes(Context& context, const Window& window, const View& x, const View& out) {
  slide_bytes(context, {*slide_max, window}, x, out);
}

}  // namespace taper::kernels
