// Depthwise convolution and pooling of bytes.
#include <algorithm>

#include "kernels/images/taps.h"
#include "kernels/products/tiles.h"
#include "kernels/quantized/byte_loops.h"
#include "kernels/quantized/byte_windows.h"
#include "kernels/quantized/formats.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

// Calls visit(line, its first pixel, worker) for each line of the result.
template <class Visit>
void for_each_byte_line(Context& context, const ImageTaps& taps, const std::byte* image, const Window& window,
                        const View& out, const Visit& visit) {
  const int64_t pixels = out.shape[2];
  const int64_t channels = out.shape[3];
  for_each_item(context, taps.rows / pixels, 4 * out.numel() * taps.segments, [&](int64_t line, int worker) {
    int64_t offset = 0;
    taps.locate({line * pixels, 1, 0, 0}, &offset);
    visit(ByteLine{reinterpret_cast<const uint8_t*>(image) + offset, taps.step() * channels,
                   taps.segment_offsets, window, channels, pixels},
          line * pixels, worker);
  });
}

// With two groups or more, each tap is a segment.
WeightShape by_single_taps(WeightShape shape) {
  shape.groups = 2;
  return shape;
}

// The input's coding, the leading terms with one number for each channel and, if `inverse` is not 1, the
// result's coding, as one factor and one addend.
void fold_channel_steps(const Layer& layer, std::span<const Term> terms, float inverse, float out_zero,
                        int64_t width, float* factors) {
  const int64_t channels = layer.shape.out_channels;
  const int64_t taps = layer.shape.window.size[0] * layer.shape.window.size[1];
  const float scale = layer.plain.as<float>()[0];
  const float zero = layer.plain.as<float>()[layer.plain.strides[1]];
  float* const addends = factors + width;
  std::fill_n(factors, width, scale);
  std::fill_n(addends, width, 0.0F);
  for (int64_t tap = 0; tap < taps && zero != 0; ++tap) {
    for (int64_t c = 0; c < channels; ++c)
      addends[c] -= layer.packed.as<float>()[tap * width + c] * zero * scale;
  }
  for (const Term& term : terms) {
    for (int64_t c = 0; c < channels && term.multiplies; ++c) factors[c] *= term.data[c];
    for (int64_t c = 0; c < channels; ++c)
      addends[c] = term.multiplies ? addends[c] * term.data[c] : addends[c] + term.data[c];
  }
  for (int64_t c = 0; c < channels; ++c) {
    factors[c] *= inverse;
    addends[c] = addends[c] * inverse + out_zero;
  }
}

void run_byte_depthwise(Context& context, const Layer& layer) {
  const View& out = layer.out;
  if (out.numel() == 0) return;
  const WeightShape shape = by_single_taps(layer.shape);
  ImageTaps taps(shape, layer.x, out, true);
  const int64_t channels = shape.out_channels;
  const int64_t width = round_up(channels, kLineFloats);
  const WorkerScratch scratch(context, out.shape[2] * channels, 2 * width + taps.scratch_floats());
  if (context.measuring) return;

  Epilogue rest = layer.epilogue;
  const auto leading = std::ranges::find_if(rest.terms, &Term::stride) - rest.terms.begin();
  rest.terms = rest.terms.subspan(leading);
  const bool gives_bytes = out.dtype == DType::kUInt8;
  const bool is_direct =
      gives_bytes && rest.terms.empty() && rest.activation == nullptr && layer.bytes->out_inverse > 0;
  const float inverse = is_direct ? layer.bytes->out_inverse : 1;
  const float zero = is_direct ? layer.bytes->out_zero : 0;
  float* const factors = scratch.shared();
  fold_channel_steps(layer, layer.epilogue.terms.first(leading), inverse, zero, width, factors);
  ByteFilters filters{layer.packed.as<float>(), factors, factors + width, {}};
  if (rest.terms.empty()) filters.bounds = {{}, rest.min * inverse + zero, rest.max * inverse + zero};

  const auto padding = static_cast<int>(layer.plain.as<float>()[layer.plain.strides[1]]);
  const std::byte* const image = taps.stage(context, factors + 2 * width, padding);
  for_each_byte_line(
      context, taps, image, shape.window, out, [&](const ByteLine& line, int64_t pixel, int worker) {
        uint8_t* const bytes = out.as<uint8_t>() + pixel * channels;
        float* const floats = gives_bytes ? scratch.of(worker) : out.as<float>() + pixel * channels;
        weigh_byte_windows[context.cpu](line, filters, is_direct ? bytes : nullptr, floats);
        if (is_direct) return;
        Term moved[kMaxTerms];
        if (!rest.terms.empty())
          finish_rows[context.cpu](rest.from(pixel, 0, moved), floats, channels, line.pixels, channels,
                                   floats, channels);
        rest.activate(floats, channels, line.pixels, channels);
        if (gives_bytes)
          quantize_run[context.cpu](floats, line.pixels * channels, layer.bytes->out_inverse,
                                    layer.bytes->out_zero, bytes);
      });
}

}  // namespace

constinit const WeightFormat kDepthwiseOnBytes = {"byte_depthwise_conv", nullptr, nullptr,
                                                  run_byte_depthwise};

void max_pool_bytes(Context& context, const Window& window, const View& x, const View& out) {
  if (out.numel() == 0) return;
  const WeightShape shape = by_single_taps({x.shape[3], x.shape[3], 1, window});
  ImageTaps taps(shape, x, out, true);
  auto* const scratch = context.scratch<float>(taps.scratch_floats());
  if (context.measuring) return;
  for_each_byte_line(context, taps, taps.stage(context, scratch, 0), window, out,
                     [&](const ByteLine& line, int64_t pixel, int) {
                       max_of_byte_windows[context.cpu](line, out.as<uint8_t>() + pixel * line.channels);
                     });
}

}  // namespace taper::kernels
