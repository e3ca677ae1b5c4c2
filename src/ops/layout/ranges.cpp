// Evenly spaced numbers, and the window functions over them.
#include <numbers>

#include "ops/elementwise/special.h"
#include "ops/ops.h"

namespace taper {
namespace {

Value arange(Scalar start, Scalar end, Scalar step, Maybe<DType> wanted) {
  // Only for int64 does PyTorch truncate the numbers before it counts the steps.
  for (Scalar* number : {&start, &end, &step}) {
    if (wanted == DType::kInt64) *number = calculate(ScalarOp::kTrunc, *number);
  }
  const bool real = (start + end + step).category() == Category::kFloat;
  const DType dtype = wanted.value_or(real ? DType::kFloat32 : DType::kInt64);
  require(step != 0, "the step must not be zero");
  require((end - start) * step >= 0, "a step of {} never gets from {} to {}", step, start, end);
  const Scalar count = real ? calculate(ScalarOp::kCeil, (end - start) / step)
                            : -calculate(ScalarOp::kFloorDiv, start - end, step);
  Value steps = iota(count.as_int());
  // As in PyTorch, floats are computed in double, and an integer dtype truncates the start and the step.
  if (real && is_float(dtype)) steps = cast(steps, DType::kFloat64);
  if (!step.is(1)) steps = steps * scalar(step, steps.dtype());
  return cast(start.is(0) ? steps : steps + scalar(start, steps.dtype()), dtype);
}

Value arange_from(Scalar start, Scalar end, Maybe<DType> dtype) { return arange(start, end, 1, dtype); }
Value arange_to(Scalar end, Maybe<DType> dtype) { return arange(0, end, 1, dtype); }

Value inclusive_range(Scalar start, Scalar end, Scalar step, Maybe<DType> dtype) {
  require((step != 0) & ((end - start) * step >= 0), "a step of {} never gets from {} to {}", step, start,
          end);
  const Value steps = iota(calculate(ScalarOp::kTrunc, (end - start) / step + 1).as_int());
  return cast(cast(steps, DType::kFloat64) * step + start, dtype.value_or(DType::kFloat32));
}

Value inclusive_unit_range(Scalar start, Scalar end, Maybe<DType> dtype) {
  return inclusive_range(start, end, 1, dtype);
}

// Each half counts from its own end, so that both ends are exact. These are first rounded to `dtype`.
Value spaced(Value start, Value end, SymInt count, DType dtype, DType wide) {
  require_rank(start, 0, 0);
  require_rank(end, 0, 0);
  start = cast(rounded(cast(start, dtype)), wide);
  end = cast(rounded(cast(end, dtype)), wide);
  const Value step = (end - start) / symbolic_max(count - 1, 1);
  const Value at = iota(count);
  return where(at < symbolic_max(count / 2, 1), start + step * at, end - step * (Value(count - 1) - at));
}

Value linspace(Value start, Value end, SymInt count, Maybe<DType> wanted) {
  const DType dtype = wanted.value_or(DType::kFloat32);
  return cast(spaced(start, end, count, dtype, is_float(dtype) ? compute_type(dtype) : DType::kFloat64),
              dtype);
}

Value logspace(Value start, Value end, SymInt count, double base, Maybe<DType> wanted) {
  const DType dtype = wanted.value_or(DType::kFloat32);
  const DType ends = decided_true(count == 1) ? DType::kFloat64 : dtype;
  return cast(pow(base, spaced(start, end, count, ends, DType::kFloat64)), dtype);
}

// From 0 to 1 across a window. A periodic one stops a step short, and one of a single point is its middle.
Value window_phase(SymInt length, bool periodic) {
  if (decided_true(length == 1)) return full({1}, 0.5, DType::kFloat64);
  return cast(iota(length), DType::kFloat64) / (periodic ? length : length - 1);
}

Value finished_window(Value window, Maybe<DType> dtype) {
  window = cast(window, dtype.value_or(DType::kFloat32));
  require_float(window);
  return decided_true(window.numel() == 1) ? full_like(window, 1) : window;
}

Value raised_cosine(SymInt length, bool periodic, double alpha, double beta, Maybe<DType> dtype) {
  return finished_window(alpha - beta * cos(window_phase(length, periodic) * (2 * std::numbers::pi)), dtype);
}

Value hamming_with_alpha(SymInt length, bool periodic, double alpha, Maybe<DType> dtype) {
  return raised_cosine(length, periodic, alpha, 0.46, dtype);
}

Value hamming(SymInt length, bool periodic, Maybe<DType> dtype) {
  return hamming_with_alpha(length, periodic, 0.54, dtype);
}

Value hann(SymInt length, bool periodic, Maybe<DType> dtype) {
  return raised_cosine(length, periodic, 0.5, 0.5, dtype);
}

Value blackman(SymInt length, bool periodic, Maybe<DType> dtype) {
  const Value angle = window_phase(length, periodic) * (2 * std::numbers::pi);
  return finished_window(0.42 - 0.5 * cos(angle) + 0.08 * cos(angle * 2), dtype);
}

Value bartlett(SymInt length, bool periodic, Maybe<DType> dtype) {
  return finished_window(1 - abs(window_phase(length, periodic) * 2 - 1), dtype);
}

Value kaiser_with_beta(SymInt length, bool periodic, double beta, Maybe<DType> dtype) {
  const Value from_middle = window_phase(length, periodic) * 2 - 1;
  const Value peak = scalar(beta, DType::kFloat64);
  return finished_window(i0(peak * sqrt(1 - from_middle * from_middle)) / i0(peak), dtype);
}

Value kaiser(SymInt length, bool periodic, Maybe<DType> dtype) {
  return kaiser_with_beta(length, periodic, 12, dtype);
}

template <auto kWindow>
Value periodic_window(SymInt length, Maybe<DType> dtype) {
  return kWindow(length, true, dtype);
}

}  // namespace

extern constexpr Operator kAtenArange =
    def<"aten::arange(Scalar end, *, ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? "
        "pin_memory=None) -> Tensor",
        arange_to>();
extern constexpr Operator kAtenArangeStart =
    def<"aten::arange.start(Scalar start, Scalar end, *, ScalarType? dtype=None, Layout? layout=None, "
        "Device? device=None, bool? pin_memory=None) -> Tensor",
        arange_from>();
extern constexpr Operator kAtenArangeStartStep =
    def<"aten::arange.start_step(Scalar start, Scalar end, Scalar step=1, *, ScalarType? dtype=None, Layout? "
        "layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
        arange>();
extern constexpr Operator kAtenRange =
    def<"aten::range(Scalar start, Scalar end, *, ScalarType? dtype=None, Layout? layout=None, Device? "
        "device=None, bool? pin_memory=None) -> Tensor",
        inclusive_unit_range>();
extern constexpr Operator kAtenRangeStep =
    def<"aten::range.step(Scalar start, Scalar end, Scalar step=1, *, ScalarType? dtype=None, Layout? "
        "layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
        inclusive_range>();
extern constexpr Operator kAtenLinspaceTensorTensor =
    def<"aten::linspace.Tensor_Tensor(Tensor start, Tensor end, int steps, *, ScalarType? dtype=None, "
        "Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
        linspace>();
extern constexpr Operator kAtenLogspaceTensorTensor =
    def<"aten::logspace.Tensor_Tensor(Tensor start, Tensor end, int steps, float base=10.0, *, ScalarType? "
        "dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
        logspace>();
extern constexpr Operator kAtenHannWindow =
    def<"aten::hann_window(int window_length, *, ScalarType? dtype=None, Layout? layout=None, Device? "
        "device=None, bool? pin_memory=None) -> Tensor",
        periodic_window<hann>>();
extern constexpr Operator kAtenHannWindowPeriodic =
    def<"aten::hann_window.periodic(int window_length, bool periodic, *, ScalarType? dtype=None, Layout? "
        "layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
        hann>();
extern constexpr Operator kAtenHammingWindow =
    def<"aten::hamming_window(int window_length, *, ScalarType? dtype=None, Layout? layout=None, Device? "
        "device=None, bool? pin_memory=None) -> Tensor",
        periodic_window<hamming>>();
extern constexpr Operator kAtenHammingWindowPeriodic =
    def<"aten::hamming_window.periodic(int window_length, bool periodic, *, ScalarType? dtype=None, Layout? "
        "layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
        hamming>();
extern constexpr Operator kAtenHammingWindowPeriodicAlpha =
    def<"aten::hamming_window.periodic_alpha(int window_length, bool periodic, float alpha, *, ScalarType? "
        "dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
        hamming_with_alpha>();
extern constexpr Operator kAtenHammingWindowPeriodicAlphaBeta = def<
    "aten::hamming_window.periodic_alpha_beta(int window_length, bool periodic, float alpha, float beta, *, "
    "ScalarType? dtype=None, Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
    raised_cosine>();
extern constexpr Operator kAtenBlackmanWindow =
    def<"aten::blackman_window(int window_length, *, ScalarType? dtype=None, Layout? layout=None, Device? "
        "device=None, bool? pin_memory=None) -> Tensor",
        periodic_window<blackman>>();
extern constexpr Operator kAtenBlackmanWindowPeriodic =
    def<"aten::blackman_window.periodic(int window_length, bool periodic, *, ScalarType? dtype=None, Layout? "
        "layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
        blackman>();
extern constexpr Operator kAtenBartlettWindow =
    def<"aten::bartlett_window(int window_length, *, ScalarType? dtype=None, Layout? layout=None, Device? "
        "device=None, bool? pin_memory=None) -> Tensor",
        periodic_window<bartlett>>();
extern constexpr Operator kAtenBartlettWindowPeriodic =
    def<"aten::bartlett_window.periodic(int window_length, bool periodic, *, ScalarType? dtype=None, Layout? "
        "layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
        bartlett>();
extern constexpr Operator kAtenKaiserWindow =
    def<"aten::kaiser_window(int window_length, *, ScalarType? dtype=None, Layout? layout=None, Device? "
        "device=None, bool? pin_memory=None) -> Tensor",
        periodic_window<kaiser>>();
extern constexpr Operator kAtenKaiserWindowPeriodic =
    def<"aten::kaiser_window.periodic(int window_length, bool periodic, *, ScalarType? dtype=None, Layout? "
        "layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
        kaiser>();
extern constexpr Operator kAtenKaiserWindowBeta =
    def<"aten::kaiser_window.beta(int window_length, bool periodic, float beta, *, ScalarType? dtype=None, "
        "Layout? layout=None, Device? device=None, bool? pin_memory=None) -> Tensor",
        kaiser_with_beta>();

}  // namespace taper
