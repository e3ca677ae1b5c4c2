#define TAPER_ANY_LANES
#include "kernels/images/sliding.h"

#include "kernels/products/tiles.h"
#include "kernels/simd/channels.h"
#include "kernels/tasks.h"

HWY_BEFORE_NAMESPACE();
namespace taper::kernels::TAPER_LEVEL {
namespace {

HWY_INLINE int64_t tap_stride(const SlidingRun& run) {
  return (run.channels + kLineFloats - 1) & -kLineFloats;
}

// How many pixels a window of any shape takes at a time.
constexpr int kAnyPixels = kIsMicrocontroller ? 1 : 4;

enum class Fold { kWeights, kMax, kSum };

template <Fold kFold, class V>
HWY_INLINE V fold_tap(V sum, V x, V weight) {
  if constexpr (kFold == Fold::kWeights) return hn::MulAdd(x, weight, sum);
  if constexpr (kFold == Fold::kSum) return hn::Add(sum, x);
  // Where Max gives its second operand for a NaN, the test for one stays off the chain of maxima.
  if constexpr (HWY_ARCH_X86) return hn::IfThenElse(hn::IsNaN(x), x, hn::Max(x, sum));
  return hn::IfThenElse(hn::Or(hn::Gt(x, sum), hn::IsNaN(x)), x, sum);
}

// Folds a row of any window into the sums of neighbouring pixels.
template <Fold kFold, class D, int kPixels>
HWY_INLINE void fold_any_row(const SlidingRun& run, LiveLanes<D> live, const float* row, int64_t column,
                             const float* weights, hn::Vec<D> (&sums)[kPixels]) {
  const int64_t step = run.window.stride[1] * run.channels;
  const uint64_t end = run.width * run.channels;
  uint64_t first = column * run.channels;  // wraps to beyond the end in the near padding
  for (int64_t tap = 0; tap < run.window.size[1]; ++tap, first += run.window.dilation[1] * run.channels) {
    auto weight = hn::Zero(D());
    if constexpr (kFold == Fold::kWeights) {
      weight = hn::LoadU(D(), weights + tap * tap_stride(run));
    }
    uint64_t at = first;
    TAPER_UNROLL for (int p = 0; p < kPixels; ++p, at += step) {
      if (HWY_LIKELY(at < end)) sums[p] = fold_tap<kFold>(sums[p], live.load(row + at), weight);
    }
  }
}

// The same for weights of a known width and stride, which lets each input be loaded once.
template <int kTaps, int kStride, class D, int kPixels>
HWY_INLINE void fold_known_row(const SlidingRun& run, LiveLanes<D> live, const float* row, int64_t column,
                               const float* weights, hn::Vec<D> (&sums)[kPixels]) {
  hn::Vec<D> taps[kTaps];
  TAPER_UNROLL for (int tap = 0; tap < kTaps; ++tap) {
    taps[tap] = hn::LoadU(D(), weights + tap * tap_stride(run));
  }
  const uint64_t end = run.width * run.channels;
  uint64_t at = column * run.channels;
  TAPER_UNROLL for (int i = 0; i < (kPixels - 1) * kStride + kTaps; ++i, at += run.channels) {
    asm("" : "+r"(at));  // or the compiler keeps every offset and comparison, on the stack
    if (HWY_UNLIKELY(at >= end)) continue;
    const auto x = live.load(row + at);
    TAPER_UNROLL for (int p = 0; p < kPixels; ++p) {
      const int tap = i - p * kStride;
      if (tap >= 0 && tap < kTaps) sums[p] = hn::MulAdd(x, taps[tap], sums[p]);
    }
  }
}

// Computes channels [first, last) of a run, kPixels at a time. kTaps is 0 for a window of any shape.
template <Fold kFold, class D, int kPixels, int kTaps = 0, int kStride = 0>
HWY_NOINLINE void slide_channels(const SlidingRun& run, int64_t first, int64_t last) {
  const D d;
  constexpr bool kWeighted = kFold == Fold::kWeights;
  const Epilogue& epilogue = run.epilogue;
  const int64_t channels = run.channels;
  const int64_t row_step = run.window.dilation[0] * run.width * channels;
  const int64_t weights_step = run.window.size[1] * tap_stride(run);
  uintptr_t ahead = run.ahead;
  for (int64_t pixel = 0; pixel < run.pixels; pixel += kPixels) {
    const int64_t column = run.first_column + pixel * run.window.stride[1];
    const int64_t end = run.pixels * channels;
    for (int64_t c = first; c < last; c += hn::MaxLanes(d)) {
      const LiveLanes<D> live(last - c);
      for (int64_t line = 0; line < run.lines_ahead * kPixels; ++line, ahead += kAlignment)
        prefetch_to_l2(ahead);
      hn::Vec<D> sums[kPixels];
      sums[0] = hn::Set(d, kFold == Fold::kMax ? -INFINITY : 0.0F);
      TAPER_UNROLL for (int p = 1; p < kPixels; ++p) sums[p] = sums[0];
      for (int64_t y = 0; y < run.rows; ++y) {
        const float* row = run.input + y * row_step + c;
        const float* weights = kWeighted ? run.weights + y * weights_step + c : nullptr;
        if constexpr (kTaps == 0) {
          fold_any_row<kFold>(run, live, row, column, weights, sums);
        } else {
          fold_known_row<kTaps, kStride>(run, live, row, column, weights, sums);
        }
      }
      if constexpr (kWeighted) apply_terms(epilogue, live, pixel, run.pixels, c, sums);
      const auto min = hn::Set(d, epilogue.min);
      const auto max = hn::Set(d, epilogue.max);
      float* out = run.out;
      int64_t at = pixel * channels + c;
      TAPER_UNROLL for (int p = 0; p < kPixels; ++p, at += channels) {
        asm("" : "+r"(at));
        if (at >= end) break;
        live.store(kWeighted ? clamp_keeping_nan(sums[p], min, max) : sums[p], out + at);
      }
    }
  }
}

// An epilogue whose terms are the same for every pixel, and come in this order.
struct ChannelTerms {
  const float* bias = nullptr;
  const float* scale = nullptr;
  const float* shift = nullptr;
};

HWY_INLINE bool find_channel_terms(const Epilogue& epilogue, ChannelTerms& found) {
  const Term* term = epilogue.terms.data();
  const Term* const end = term + epilogue.terms.size();
  const auto take = [&](bool multiplies) {
    return term != end && term->stride == 0 && term->multiplies == multiplies ? term++->data : nullptr;
  };
  found = {take(false), take(true), take(false)};
  return term == end;
}

// For windows of three columns and up to three rows. One vector of channels goes along the whole run, so that
// its weights and its epilogue stay in registers.
template <int kStride>
HWY_NOINLINE void slide_three(const SlidingRun& run, int64_t /*first*/, int64_t last) {
  constexpr int kLinesAhead = ceil_div(kStride * kStride * kLanes, kLineFloats);
  const int64_t channels = run.channels;
  const int64_t rows = run.rows;
  const int64_t row_step = run.window.dilation[0] * run.width * channels;
  const uint64_t end = run.width * channels;
  ChannelTerms terms;
  const bool finishes = find_channel_terms(run.epilogue, terms);
  if (!finishes) terms = {};
  const Floats min = splat(finishes ? run.epilogue.min : -INFINITY);
  const Floats max = splat(finishes ? run.epilogue.max : INFINITY);
  uintptr_t ahead = run.ahead;
  const int64_t ahead_step = run.lines_ahead * kLanes * int64_t{sizeof(float)};
  for (int64_t c = 0; c < last; c += kLanes) {
    const LiveLanes<WholeTag> live(last - c);
    const auto term = [&](const float* data, float otherwise)
                          HWY_ATTR { return data != nullptr ? live.load(data + c) : splat(otherwise); };
    const Floats bias = term(terms.bias, 0);
    const Floats scale = term(terms.scale, 1);
    const Floats shift = term(terms.shift, -0.0F);
    Floats weights[3][3];
    TAPER_UNROLL for (int tap = 0; tap < 9; ++tap) {
      weights[tap / 3][tap % 3] = tap / 3 < rows ? load(run.weights + tap * tap_stride(run) + c) : splat(0);
    }
    const float* const input = rows > 0 ? run.input + c : nullptr;
    uint64_t at = run.first_column * channels;  // wraps to beyond the end in the near padding
    // Adds the next column to the sums whose taps kTaps it is.
    Floats sums[3] = {bias, bias, bias};
    const auto add_column = [&]<int... kTaps>() HWY_ATTR {
      if (HWY_LIKELY(at < end)) {
        TAPER_UNROLL for (int y = 0; y < 3; ++y) {
          if (HWY_UNLIKELY(y >= rows)) break;
          const Floats x = live.load(input + y * row_step + at);
          ((sums[kTaps] = hn::MulAdd(x, weights[y][kTaps], sums[kTaps])), ...);
        }
      }
      at += channels;
    };
    add_column.template operator()<0>();
    sums[1] = sums[0];
    sums[0] = bias;
    if constexpr (kStride == 1) {
      add_column.template operator()<0, 1>();
      sums[2] = sums[1];
      sums[1] = sums[0];
    }
    float* out = run.out + c;
    for (int64_t pixel = run.pixels; pixel > 0; --pixel, out += channels, ahead += ahead_step) {
      sums[0] = bias;
      TAPER_UNROLL for (int line = 0; line < kLinesAhead; ++line) prefetch_to_l2(ahead + line * kAlignment);
      if constexpr (kStride == 1) {
        add_column.template operator()<0, 1, 2>();
      } else {
        add_column.template operator()<1>();
        sums[2] = sums[1];
        add_column.template operator()<0, 2>();
      }
      live.store(clamp_keeping_nan(hn::Add(hn::Mul(sums[2], scale), shift), min, max), out);
      sums[2] = sums[1];
      sums[1] = sums[0];
    }
  }
  if (!finishes) finish_rows(run.epilogue, run.out, channels, run.pixels, last, run.out, channels);
}

template <Fold kFold>
HWY_INLINE void slide_last_channels(const SlidingRun& run) {
  if constexpr (!kFreeMasks) {
    const int64_t first = vector_channels(run.channels);
    if (first < run.channels) slide_channels<kFold, OneLaneTag, 1>(run, first, run.channels);
  }
}

// The baseline has too few registers to gain from `function`.
HWY_INLINE void slide_unrolled(const SlidingRun& run, void (*function)(const SlidingRun&, int64_t, int64_t)) {
  if constexpr (kIsPlainest) return TAPER_LEVEL::slide_weights(run);
  function(run, 0, vector_channels(run.channels));
  slide_last_channels<Fold::kWeights>(run);
}

}  // namespace

void slide_weights(const SlidingRun& run) {
  slide_channels<Fold::kWeights, WholeTag, kAnyPixels>(run, 0, vector_channels(run.channels));
  slide_last_channels<Fold::kWeights>(run);
}

void slide_threes(const SlidingRun& run) {
  slide_unrolled(run, run.window.stride[1] == 1 ? slide_three<1> : slide_three<2>);
}

void slide_fives(const SlidingRun& run) {
  slide_unrolled(run, slide_channels<Fold::kWeights, WholeTag, 8, 5, 1>);
}
void slide_sevens(const SlidingRun& run) {
  slide_unrolled(run, slide_channels<Fold::kWeights, WholeTag, 7, 7, 1>);
}

void slide_max(const SlidingRun& run) {
  slide_channels<Fold::kMax, WholeTag, kAnyPixels>(run, 0, vector_channels(run.channels));
  slide_last_channels<Fold::kMax>(run);
}

void slide_sum(const SlidingRun& run) {
  slide_channels<Fold::kSum, WholeTag, kAnyPixels>(run, 0, vector_channels(run.channels));
  slide_last_channels<Fold::kSum>(run);
}

}  // namespace taper::kernels::TAPER_LEVEL
HWY_AFTER_NAMESPACE();
