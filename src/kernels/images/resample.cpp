#include "kernels/images/resample.h"

#include <array>
#include <cstring>

#include "kernels/loop_nest.h"
#include "kernels/ranges.h"

namespace taper::kernels {
namespace {

enum ResampleOperand { kResampled, kSource, kTaps, kTapWeights };

// The taps of one position along the resized dimension.
struct Filter {
  const int64_t* taps;
  const float* weights;
  int64_t count;
  int64_t step;  // in the source, in bytes
};

// Neighbours that share a filter. With a fixed width, the inner loop becomes vector code.
template <int kWidth>
[[gnu::always_inline]] inline void apply_filter(const Filter& filter, const std::byte* source,
                                                std::byte* out) {
  std::array<float, kWidth> sums{};
  for (int64_t tap = 0; tap < filter.count; ++tap) {
    if (filter.taps[tap] < 0) continue;
    const auto* values = reinterpret_cast<const float*>(source + filter.taps[tap] * filter.step);
#pragma GCC unroll 16
    for (int at = 0; at < kWidth; ++at) sums[at] += filter.weights[tap] * values[at];
  }
#pragma GCC unroll 16
  for (int at = 0; at < kWidth; ++at) reinterpret_cast<float*>(out)[at] = sums[at];
}

void resample_line(const Axis& axis, int64_t count, Filter filter, const std::byte* source, std::byte* out) {
  constexpr int64_t kFloat = sizeof(float);
  int64_t at = 0;
  if (axis.steps[kTaps] == 0 && axis.steps[kSource] == kFloat && axis.steps[kResampled] == kFloat) {
    for (; at + 16 <= count; at += 16) apply_filter<16>(filter, source + at * kFloat, out + at * kFloat);
    for (; at + 4 <= count; at += 4) apply_filter<4>(filter, source + at * kFloat, out + at * kFloat);
  }
  const int64_t filter_step = axis.steps[kTapWeights] / kFloat;
  for (; at < count; ++at) {
    apply_filter<1>(filter, source + at * axis.steps[kSource], out + at * axis.steps[kResampled]);
    filter.taps += filter_step;
    filter.weights += filter_step;
  }
}

}  // namespace

Status resample(Context& context, const View& x, int64_t dim, const View& taps, const View& weights,
                const View& out) {
  for (const int64_t tap : std::span(taps.as<int64_t>(), taps.numel())) {
    if (tap >= x.shape[dim])
      return {"index {} is out of bounds for a dimension of size {}", tap, x.shape[dim]};
  }
  const int64_t count = taps.shape[1];
  const Ints source_strides = Ints(std::span(x.strides, x.rank)).with(dim, 0);
  const Ints filter_strides = Ints::filled(x.rank, 0).with(dim, count);
  const auto in_step = [&](const View& view, const Ints& strides) {
    return View{view.data, out.shape, strides.data(), out.rank, view.dtype};
  };
  LoopNest nest(out, std::array{in_step(x, source_strides), in_step(taps, filter_strides),
                                in_step(weights, filter_strides)});
  constexpr int64_t kTileElements = 4096;
  nest.tile_two_axes(kTileElements, kTileElements);
  const int64_t step = x.strides[dim] * static_cast<int64_t>(sizeof(float));
  for_ranges(context, nest.tile_count(), nest.numel * (count + 1), [&](int64_t first, int64_t last, int) {
    for (Cursor at(nest, first); first < last; ++first, at.advance()) {
      for (int64_t line = 0; line < at.extent(1); ++line) {
        const auto start = [&](int64_t operand) {
          return at.data(operand) + line * nest.axes[1].steps[operand];
        };
        const Filter filter{reinterpret_cast<const int64_t*>(start(kTaps)),
                            reinterpret_cast<const float*>(start(kTapWeights)), count, step};
        resample_line(nest.axes[0], at.extent(0), filter, start(kSource), start(kResampled));
      }
    }
  });
  return {};
}

}  // namespace taper::kernels
