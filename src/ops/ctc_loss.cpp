// Connectionist temporal classification. A target of L labels has 2 L + 1 states: the odd ones are its
// labels, and the even ones blanks.
#include <vector>

#include "graph/implement.h"
#include "kernels/ctc.h"
#include "ops/elementary.h"
#include "ops/losses.h"
#include "ops/ops.h"
#include "ops/sizes.h"

namespace taper {

extern const Operator kCtcPaths;

namespace {

TensorType ctc_paths_type(Value emissions, Value skips) {
  require_float(emissions);
  require_same_dtype(emissions, skips);
  return {emissions.dtype(), emissions.shape().with(1, emissions.size(1) + 1)};
}

template <class T>
void ctc_paths_kernel(Context& context, Dense emissions, Dense skips, Dense out) {
  kernels::ctc_paths<T>(context, emissions, skips, out);
}

Value as_lengths(Value lengths) { return flatten(cast(lengths, DType::kInt64)); }

Value as_lengths(std::span<const SymInt> lengths) {
  std::vector<Value> parts = {full({0}, 0, DType::kInt64)};
  for (const SymInt length : lengths) parts.push_back(full({1}, length, DType::kInt64));
  return concat(parts, 0);
}

// The class of each state, as [N, states]. The targets are padded rows, or run end to end.
Value state_classes(Value targets, Value lengths, int64_t blank) {
  require_rank(targets, 1, 2);
  const bool padded = targets.rank() == 2;
  if (padded) require(targets.size(0) == lengths.size(0), "{} must have a row for each input", targets);
  const Value ends = padded ? lengths : cumsum(lengths, 0);
  lengths = checked(lengths, (lengths >= 0) & (ends <= targets.size(-1)),
                    "a target length is negative, or too long");
  const SymInt longest = data_dependent_size(amax(pad(lengths, 0, 0, 1, 0), {}), targets.size(-1));
  const Value starts = padded ? iota(lengths.size(0)) * targets.size(1) : ends - lengths;
  const Value state = iota(longest * 2 + 1);
  const Value label = trunc_div(state, 2);
  const Value is_label = ((state & 1) == 1) & (label < unsqueeze(lengths, 1));
  const Value labels = pad(flatten(cast(targets, DType::kInt64)), 0, 0, 1, blank);
  return take(labels, 0, where(is_label, unsqueeze(starts, 1) + label, targets.numel()));
}

// Each input's loss, and the log-probability of being in each state at each time.
std::array<Value, 2> ctc_of_batch(Value log_probabilities, Value targets, Value input_lengths,
                                  Value target_lengths, int64_t blank) {
  require_rank(log_probabilities, 3, 3);
  const SymInt steps = log_probabilities.size(0);
  const SymInt batch = log_probabilities.size(1);
  require((input_lengths.size(0) == batch) & (target_lengths.size(0) == batch),
          "there must be {} lengths of each kind", batch);
  input_lengths = checked(input_lengths, (input_lengths >= 0) & (input_lengths <= steps),
                          "an input length is negative, or too long");
  const Value classes = state_classes(targets, target_lengths, blank);
  const SymInt states = classes.size(1);
  const Value emissions = gather(transpose(log_probabilities, 0, 1), 2, unsqueeze(classes, 1));
  const Value skips =
      where(classes == pad(classes, 1, 2, -2, blank), -INFINITY, scalar(0, emissions.dtype()));
  const Value paths = call(kCtcPaths, {emissions, skips});
  const Value at_end = reshape(gather(paths, 1, along(input_lengths, 0, 3)), {batch, states});
  const Value last = unsqueeze(target_lengths * 2, 1);
  const Value on_label = where(last == 0, -INFINITY, gather(at_end, 1, maximum(last - 1, 0)));
  return {-drop_dim(logaddexp(gather(at_end, 1, last), on_label), 1), slice(paths, 1, 1, steps)};
}

// Here zero_infinity concerns only the gradient.
template <class Lengths>
std::array<Value, 2> ctc_losses_and_paths(Value log_probabilities, Value targets, Lengths input_lengths,
                                          Lengths target_lengths, int64_t blank, bool /*zero_infinity*/) {
  return ctc_of_batch(log_probabilities, targets, as_lengths(input_lengths), as_lengths(target_lengths),
                      blank);
}

template <class Lengths>
Value ctc_loss(Value log_probabilities, Value targets, Lengths input_lengths, Lengths target_lengths,
               int64_t blank, int64_t reduction, bool zero_infinity) {
  const bool batched = log_probabilities.rank() == 3;
  const Value lengths = as_lengths(target_lengths);
  Value losses = ctc_of_batch(batched ? log_probabilities : unsqueeze(log_probabilities, 1), targets,
                              as_lengths(input_lengths), lengths, blank)[0];
  if (zero_infinity) losses = where(losses == INFINITY, 0, losses);
  if (reduction == kMeanLoss) losses = losses / maximum(lengths, 1);
  return reduce_losses(batched ? losses : drop_dim(losses, 0), reduction);
}

}  // namespace

extern constexpr Operator kCtcPaths =
    def<"taper::ctc_paths(Tensor emissions, Tensor skips) -> Tensor", ctc_paths_type>();
extern constexpr Kernel kCtcPathsFloat32 = impl<kCtcPaths, ctc_paths_kernel<float>>(DType::kFloat32);
extern constexpr Kernel kCtcPathsFloat64 = impl<kCtcPaths, ctc_paths_kernel<double>>(DType::kFloat64);

extern constexpr Operator kAtenCtcLoss =
    def<"aten::ctc_loss.Tensor(Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor "
        "target_lengths, int blank=0, int reduction=1, bool zero_infinity=False) -> Tensor",
        ctc_loss<Value>>();
extern constexpr Operator kAtenCtcLossIntList =
    def<"aten::ctc_loss.IntList(Tensor log_probs, Tensor targets, int[] input_lengths, int[] target_lengths, "
        "int blank=0, int reduction=1, bool zero_infinity=False) -> Tensor",
        ctc_loss<std::span<const SymInt>>>();
extern constexpr Operator kAtenCoreCtcLoss =
    def<"aten::_ctc_loss.Tensor(Tensor log_probs, Tensor targets, Tensor input_lengths, Tensor "
        "target_lengths, int blank=0, bool zero_infinity=False) -> (Tensor, Tensor)",
        ctc_losses_and_paths<Value>>();
extern constexpr Operator kAtenCoreCtcLossIntList =
    def<"aten::_ctc_loss(Tensor log_probs, Tensor targets, int[] input_lengths, int[] target_lengths, int "
        "blank=0, bool zero_infinity=False) -> (Tensor, Tensor)",
        ctc_losses_and_paths<std::span<const SymInt>>>();

}  // namespace taper
