#include "kernels/images/resample.h"

#include <bit>

#include "kernels/images/blend.h"
#include "kernels/layout/move.h"
#include "kernels/loop_nest.h"
#include "kernels/ranges.h"
#include "kernels/tasks.h"

namespace taper::kernels {
namespace {

// to[column][row] = from[row][column], for contiguous rows.
using Transpose = void(const Cpu& cpu, const std::byte* from, int64_t from_step, int64_t rows,
                       int64_t columns, std::byte* to, int64_t to_step);

template <int64_t kElement>
void transpose_elements(const Cpu& cpu, const std::byte* from, int64_t from_step, int64_t rows,
                        int64_t columns, std::byte* to, int64_t to_step) {
  if constexpr (kElement == 1) {
    if (std::min(rows, columns) >= kTransposedBytes)
      return transpose_bytes[cpu](from, from_step, rows, columns, to, to_step);
  }
  move_tile(cpu, to, from, kElement, {rows, kElement, from_step}, {columns, to_step, kElement});
}

// The nest walks the dimensions that keep their sizes, and its operands are `out` and `x`.
class Resampling {
 public:
  Resampling(const View& x, int64_t dim, const View& taps, const View& weights, const View& out)
      : nest_(nest_around(x, dim, out)), element_(nest_.element_bytes[0]), length_(x.shape[dim]) {
    whole_.source_step = x.strides[dim] * element_;
    whole_.out_step = out.strides[dim] * element_;
    whole_.outputs = taps.shape[0];
    whole_.count = taps.shape[1];
    whole_.taps = taps.as<int64_t>();
    whole_.weights = weights.data;
    weight_bytes_ = static_cast<int64_t>(element_size(weights.dtype));
    const Axis& inner = nest_.axes[0];
    const bool has_runs = inner.steps[0] == element_ && inner.steps[1] == element_;
    whole_.width = has_runs ? inner.size : 1;
    if (!has_runs && inner.size > 1) push_out_first_axis();
  }

  Status run(Context& context, BlendFunction& blend, Transpose& transpose, int shift) {
    whole_.shift = shift;
    const int64_t pixel = whole_.width * element_;
    const bool is_thin = whole_.width < kThinRun && nest_.axes[1].size >= kFewestLines &&
                         whole_.source_step == pixel && whole_.out_step == pixel;
    capacity_ = std::max(kStagedElements / whole_.width, 2 * whole_.count) + 1;
    const int64_t staged_floats = 2 * capacity_ * whole_.width * kLineFloats;
    const int64_t stretch_floats = whole_.outputs * static_cast<int64_t>(sizeof(Stretch) / sizeof(float));
    const WorkerScratch scratch(context, is_thin ? staged_floats : 0, is_thin ? stretch_floats : 0);
    if (context.measuring) return {};
    for (const int64_t tap : std::span(whole_.taps, whole_.outputs * whole_.count)) {
      if (tap >= length_) return {"index {} is out of bounds for a dimension of size {}", tap, length_};
    }
    auto* const stretches = reinterpret_cast<Stretch*>(is_thin ? scratch.shared() : nullptr);
    const int64_t count = is_thin ? find_stretches(stretches) : 0;
    if (count == 0) return run_along_runs(context, blend);
    return run_across_lines(context, blend, transpose, {stretches, stretches + count}, scratch);
  }

 private:
  static constexpr int64_t kThinRun = 12;
  static constexpr int64_t kFewestLines = 4;
  static constexpr int64_t kStagedElements = 256;  // a cache line each, for inputs and for outputs: within L1

  // Outputs whose taps lie in one short range.
  struct Stretch {
    int64_t first;
    int64_t outputs;
    int64_t low;
    int64_t high;
  };

  static LoopNest nest_around(View x, int64_t dim, View out) {
    const auto shape = changed_at(out.shape, out.rank, dim, 1);
    x.shape = out.shape = shape.data();
    return {out, {&x, 1}};
  }

  // Leaves a first axis of size 1. There is room, since the resized dimension has no axis.
  void push_out_first_axis() {
    std::copy_backward(nest_.axes.begin(), nest_.axes.begin() + nest_.rank,
                       nest_.axes.begin() + nest_.rank + 1);
    ++nest_.rank;
    nest_.axes[0].size = 1;
  }

  int64_t work() const { return nest_.numel * whole_.outputs * (whole_.count + 1); }

  Blend part(int64_t first, int64_t outputs) const {
    Blend blend = whole_;
    blend.outputs = outputs;
    blend.taps += first * blend.count;
    blend.weights = static_cast<const std::byte*>(blend.weights) + first * blend.count * weight_bytes_;
    return blend;
  }

  Status run_along_runs(Context& context, BlendFunction& blend) {
    constexpr int64_t kItemElements = 8192;
    nest_.axes[0].tile = std::min(whole_.width, kItemElements);
    const int64_t step = kItemElements / nest_.axes[0].tile;
    const int64_t parts = ceil_div(whole_.outputs, step);
    for_ranges(context, nest_.tile_count() * parts, work(), [&](int64_t item, int64_t last, int) {
      for (Cursor at(nest_, item / parts); item < last; at.advance()) {
        for (int64_t first = item % parts * step; first < whole_.outputs && item < last;
             first += step, ++item) {
          Blend own = part(first, std::min(step, whole_.outputs - first));
          own.source = at.data(1);
          own.out = at.data(0) + first * own.out_step;
          own.width = at.extent(0);
          blend(own);
        }
      }
    });
    return {};
  }

  // Returns none if one output's taps lie too far apart.
  int64_t find_stretches(Stretch* stretches) const {
    int64_t count = 0;
    for (int64_t output = 0; output < whole_.outputs; ++output) {
      Stretch own = {output, 1, length_, 0};
      for (const int64_t tap : std::span(whole_.taps + output * whole_.count, whole_.count)) {
        if (tap >= 0) own = {output, 1, std::min(own.low, tap), std::max(own.high, tap + 1)};
      }
      if (own.high - own.low > capacity_) return 0;
      const Stretch& last = count > 0 ? stretches[count - 1] : own;
      const Stretch joined = {last.first, last.outputs + 1, std::min(last.low, own.low),
                              std::max(last.high, own.high)};
      const bool joins = count > 0 && joined.outputs <= capacity_ && joined.high - joined.low <= capacity_;
      stretches[joins ? count - 1 : count++] = joins ? joined : own;
    }
    return count;
  }

  // Runs too thin to fill a vector are transposed, so that each lane has a line of its own.
  Status run_across_lines(Context& context, BlendFunction& blend, Transpose& transpose,
                          std::span<const Stretch> stretches, const WorkerScratch& scratch) {
    Axis& lines = nest_.axes[1];
    nest_.axes[0].tile = whole_.width;
    lines.tile = kAlignment / element_;
    const int64_t parts = std::ssize(stretches);
    const int64_t step = whole_.width * kAlignment;
    for_ranges(context, nest_.tile_count() * parts, work(), [&](int64_t item, int64_t last, int worker) {
      auto* const inputs = reinterpret_cast<std::byte*>(scratch.of(worker));
      std::byte* const outputs = inputs + capacity_ * step;
      std::fill(inputs, outputs, std::byte{0});  // for the lanes without a line
      for (; item < last; ++item) {
        const Cursor at(nest_, item / parts);
        const Stretch& stretch = stretches[item % parts];
        if (stretch.low < stretch.high) {
          transpose(context.cpu, at.data(1) + stretch.low * whole_.source_step, lines.steps[1], at.extent(1),
                    (stretch.high - stretch.low) * whole_.width, inputs, kAlignment);
        }
        Blend own = part(stretch.first, stretch.outputs);
        own.source = inputs;
        own.origin = stretch.low;
        own.out = outputs;
        own.source_step = own.out_step = step;
        own.width = whole_.width * lines.tile;
        blend(own);
        transpose(context.cpu, outputs, kAlignment, stretch.outputs * whole_.width, at.extent(1),
                  at.data(0) + stretch.first * whole_.out_step, lines.steps[0]);
      }
    });
    return {};
  }

  LoopNest nest_;
  int64_t element_;
  int64_t length_;
  int64_t weight_bytes_ = 0;
  int64_t capacity_ = 0;  // the positions that a stretch may read, and may write
  Blend whole_{};
};

}  // namespace

Status resample(Context& context, const View& x, int64_t dim, const View& taps, const View& weights,
                const View& out) {
  if (out.numel() == 0) return {};
  return Resampling(x, dim, taps, weights, out)
      .run(context, blend_floats[context.cpu], transpose_elements<4>, 0);
}

Status resample_bytes(Context& context, const View& x, int64_t dim, const View& taps, const View& weights,
                      const View& unit, const View& out) {
  if (out.numel() == 0) return {};
  constexpr uint64_t kLargestUnit = 1 << 30;
  const int shift = context.measuring ? 0 : std::countr_zero(*unit.as<uint64_t>() | kLargestUnit);
  return Resampling(x, dim, taps, weights, out)
      .run(context, blend_bytes[context.cpu], transpose_elements<1>, shift);
}

}  // namespace taper::kernels
