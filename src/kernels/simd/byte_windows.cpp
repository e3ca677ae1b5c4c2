#define TAPER_ANY_LANES
#include "kernels/quantized/byte_windows.h"

#include "kernels/simd/bytes.h"
#include "kernels/tasks.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

// With a known width and stride, each byte of a row is loaded once. kTaps is 0 for a window of any shape.
template <int kPixels, int kTaps, int kStride>
HWY_INLINE void weigh_row(const ByteLine& line, const uint8_t* input, const int64_t* taps,
                          const float* weights, int64_t width, Floats (&sums)[kPixels]) {
  if constexpr (kTaps == 0) {
    for (int64_t tap = 0; tap < line.window.size[1]; ++tap) {
      const Floats weight = load(weights + tap * width);
      TAPER_UNROLL for (int p = 0; p < kPixels; ++p) sums[p] =
          hn::MulAdd(load_bytes(input + taps[tap] + p * line.step), weight, sums[p]);
    }
  } else {
    Floats own[kTaps];
    TAPER_UNROLL for (int tap = 0; tap < kTaps; ++tap) own[tap] = load(weights + tap * width);
    const int64_t channels = line.channels;
    input += taps[0];
    TAPER_UNROLL for (int i = 0; i < (kPixels - 1) * kStride + kTaps; ++i, input += channels) {
      asm("" : "+r"(input));  // or the compiler keeps every offset, on the stack
      const Floats x = load_bytes(input);
      TAPER_UNROLL for (int p = 0; p < kPixels; ++p) {
        const int tap = i - p * kStride;
        if (tap >= 0 && tap < kTaps) sums[p] = hn::MulAdd(x, own[tap], sums[p]);
      }
    }
  }
}

// The last group of pixels overlaps the one before.
template <int kPixels, int kTaps = 0, int kStride = 0>
HWY_NOINLINE void weigh_pixels(const ByteLine& given, const ByteFilters& filters, uint8_t* bytes,
                               float* floats) {
  const ByteLine line = given;
  const int64_t channels = line.channels;
  const int64_t width = (channels + kLineFloats - 1) & -kLineFloats;
  const int64_t rows = line.window.size[0];
  const int64_t row_taps = kTaps != 0 ? kTaps : line.window.size[1];
  const ByteRange range(filters.bounds, 1, 0);
  for (int64_t next = 0; next < line.pixels; next += kPixels) {
    const int64_t pixel = HWY_MIN(next, line.pixels - kPixels);
    for (int64_t c = 0; c < channels; c += kLanes) {
      Floats sums[kPixels];
      TAPER_UNROLL for (Floats& sum : sums) sum = splat(0);
      for (int64_t y = 0; y < rows; ++y) {
        weigh_row<kPixels, kTaps, kStride>(line, line.input + pixel * line.step + c, line.taps + y * row_taps,
                                           filters.weights + y * row_taps * width + c, width, sums);
      }
      const Floats factor = load(filters.factors + c);
      const Floats addend = load(filters.addends + c);
      const int64_t live = HWY_MIN(channels - c, kLanes);
      int64_t at = pixel * channels + c;
      if (HWY_LIKELY(bytes != nullptr && live == kLanes)) {
        TAPER_UNROLL for (int p = 0; p < kPixels; ++p, at += channels)
            range.store(hn::MulAdd(sums[p], factor, addend), bytes + at, kLanes);
        continue;
      }
      alignas(64) float values[kPixels][kLanes];
      TAPER_UNROLL for (int p = 0; p < kPixels; ++p) store(hn::MulAdd(sums[p], factor, addend), values[p]);
      const Floats min = splat(filters.bounds.min);
      const Floats max = splat(filters.bounds.max);
      for (int p = 0; p < kPixels; ++p, at += channels) {
        const Floats y = clamp_keeping_nan(load(values[p]), min, max);
        if (bytes != nullptr) range.store(y, bytes + at, live);
        if (bytes == nullptr) live == kLanes ? store(y, floats + at) : store_first(y, floats + at, live);
      }
    }
  }
}

}  // namespace

void weigh_byte_windows(const ByteLine& line, const ByteFilters& filters, uint8_t* bytes, float* floats) {
  constexpr int kPixels = 7;
  auto* function = line.pixels < 4 ? weigh_pixels<1> : weigh_pixels<4>;
  if constexpr (!kIsPlainest) {
    const int64_t taps = line.window.dilation[1] == 1 && line.pixels >= kPixels ? line.window.size[1] : 0;
    if (taps == 3 && line.step == line.channels) function = weigh_pixels<kPixels, 3, 1>;
    if (taps == 3 && line.step == 2 * line.channels) function = weigh_pixels<kPixels, 3, 2>;
    if (taps == 5 && line.step == line.channels) function = weigh_pixels<kPixels, 5, 1>;
    if (taps == 5 && line.step == 2 * line.channels) function = weigh_pixels<kPixels, 5, 2>;
  }
  function(line, filters, bytes, floats);
}

void max_of_byte_windows(const ByteLine& line, uint8_t* out) {
  const hn::ScalableTag<uint8_t> d;
  constexpr int64_t kWidth = 4 * kLanes;
  const std::span taps(line.taps, line.window.size[0] * line.window.size[1]);
  const int64_t channels = line.channels;
  const uint8_t* const end = out + line.pixels * channels;
  for (const uint8_t* input = line.input; out != end; out += channels, input += line.step) {
    for (int64_t c = 0; c < channels; c += kWidth) {
      auto best = hn::Zero(d);
      for (const int64_t tap : taps) best = hn::Max(best, hn::LoadU(d, input + tap + c));
      // What runs over into the next pixels is written again.
      uint8_t last[kWidth];
      const bool fits = end - (out + c) >= kWidth;
      hn::StoreU(best, d, fits ? out + c : last);
      if (!fits) std::memcpy(out + c, last, end - (out + c));
    }
  }
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();
