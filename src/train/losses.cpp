#include "train/losses.h"

#include <limits>

#include "core/fail.h"
#include "graph/sources.h"
#include "ops/elementwise/activations.h"
#include "ops/ops.h"
#include "ops/reductions/softmax.h"
#include "ops/sizes.h"
#include "train/wide_losses.h"

namespace taper {
namespace {

constexpr int64_t kNoClass = -100;  // PyTorch's ignore_index

Value count_true(Value mask, DType dtype) { return sum(cast(mask, dtype), {}); }

// A probability that has underflowed to zero must not make the loss infinite.
Value log_of_probability(Value p) {
  constexpr double kSmallest = std::numeric_limits<float>::min();
  return log(where(p < kSmallest, kSmallest, p));
}

Value checked_probabilities(Value x) {
  return checked(x, !((x < 0) | (x > 1)), "the model's output is not a probability");
}

// The first of each row's highest.
Value highest_of(Value rows) {
  return amin(where(rows == amax(rows, {1}, true), iota(rows.size(1)), rows.size(1)), {1}, true);
}

// As one row, or undefined if all count alike.
Value class_weights_for(Value rows, const std::vector<double>& weights) {
  if (weights.empty()) return {};
  require(rows.size(1) == std::ssize(weights), "there are {} class weights, but the output has {} classes",
          weights.size(), rows.size(1));
  std::vector<Value> each(weights.size());
  for (size_t at = 0; at < each.size(); ++at) each[at] = full({1, 1}, weights[at], rows.dtype());
  return concat(each, 1);
}

// As torch.nn.functional.cross_entropy.
LossTerms class_loss(Value scores, const TargetSource& target, const TrainerOptions& options) {
  if (scores.rank() == 0)
    fail("cross-entropy needs a score for each class, but the output is a single number");
  const TensorType as_given = scores.type();
  scores = move_dim(scores, options.class_dim, -1);
  const SymInt classes = scores.size(-1);
  const DType dtype = scores.dtype();
  if (known(classes == 1)) fail("the output {} has one class, so its loss is binary cross-entropy", scores);
  const Value rows = as_matrix(scores);
  const Value logarithms =
      options.probabilities ? log_of_probability(checked_probabilities(rows)) : log_softmax(rows, 1);
  const Value weights = class_weights_for(rows, options.class_weights);
  const Value weighted = weights.defined() ? logarithms * weights : logarithms;
  const double smoothing = options.label_smoothing;
  const auto smoothed = [&](Value gains) {
    return smoothing == 0 ? gains : gains * (1 - smoothing) + sum(weighted, {1}, true) * smoothing / classes;
  };
  // Only the logarithms of many classes are computed a few rows at a time.
  const Value chosen = highest_of(known(classes >= kManyClasses) ? logarithms : rows);

  if (options.soft_labels) {
    Value chances = as_matrix(move_dim(target(as_given), options.class_dim, -1));
    chances = checked(chances, !((chances < 0) | (chances > 1)), "a target lies outside 0 to 1");
    const Value count = scalar(rows.size(0), dtype);
    return {-sum(smoothed(sum(weighted * chances, {1}, true)), {}), count, count,
            count_true(chosen == highest_of(chances), dtype)};
  }
  const Value given = flatten(target({DType::kInt64, scores.shape().slice(0, scores.rank() - 1)}));
  const Value counts = unsqueeze(given != kNoClass, 1);
  Value labels = where(counts, unsqueeze(given, 1), 0);
  labels = checked(labels, (labels >= 0) & (labels < classes),
                   classes.is_constant() ? text("a target is not a class from 0 to {}", classes - 1)
                                         : "a target is not one of the model's classes");
  const Value own_weights = weights.defined() ? take(flatten(weights), 0, labels) : scalar(1, dtype);
  Value gains = gather(logarithms, 1, labels);
  if (weights.defined()) gains = gains * own_weights;
  return {-sum(where(counts, smoothed(gains), 0), {}), sum(where(counts, own_weights, 0), {}),
          count_true(counts, dtype), count_true(counts & (chosen == labels), dtype)};
}

LossTerms binary_loss(Value x, Value target, bool probabilities) {
  target = checked(target, !((target < 0) | (target > 1)), "a target lies outside 0 to 1");
  if (probabilities) x = checked_probabilities(x);
  const Value losses = probabilities
                           ? (target - 1) * log_of_probability(1 - x) - target * log_of_probability(x)
                           : (1 - target) * x - log_sigmoid(x);
  const Value count = scalar(x.numel(), x.dtype());
  return {sum(losses, {}), count, count,
          count_true((x > (probabilities ? 0.5 : 0.0)) == (target > 0.5), x.dtype())};
}

}  // namespace

LossTerms trace_loss(Values outputs, const TargetSource& target, const TrainerOptions& options) {
  if (options.output < 0 || options.output >= std::ssize(outputs))
    fail("the loss reads output {}, but the model has {}, counted from 0", options.output, outputs.size());
  Value x = outputs[options.output];
  if (!x.defined() || !is_float(x.dtype()))
    fail("the loss reads output {}, which is not a floating-point tensor", options.output);
  x = cast(x, compute_type(x.dtype()));
  if (options.loss == Loss::kCrossEntropy) return class_loss(x, target, options);
  if (options.loss == Loss::kBinaryCrossEntropy)
    return binary_loss(x, target(x.type()), options.probabilities);
  if (options.loss == Loss::kMeanSquaredError) x = pow(x - target(x.type()), 2);
  return {sum(x, {}), scalar(x.numel(), x.dtype()), {}, {}};
}

}  // namespace taper
