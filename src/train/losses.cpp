#include "train/losses.h"

#include <limits>

#include "core/fail.h"
#include "grad/feed.h"
#include "graph/sources.h"
#include "ops/elementwise/activations.h"
#include "ops/ops.h"
#include "ops/reductions/softmax.h"
#include "ops/sizes.h"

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

LossTerms class_loss(Value scores, const NamedTensor& target, const TrainerOptions& options) {
  if (scores.rank() == 0)
    fail("cross-entropy needs a score for each class, but the output is a single number");
  scores = move_dim(scores, options.class_dim, -1);
  const SymInt classes = scores.size(-1);
  if (known(classes == 1)) fail("the output {} has one class, so its loss is binary cross-entropy", scores);
  const Value given = flatten(fed_from(target, {DType::kInt64, scores.shape().slice(0, scores.rank() - 1)}));
  const Value counts = unsqueeze(given != kNoClass, 1);
  Value labels = where(counts, unsqueeze(given, 1), 0);
  labels = checked(labels, (labels >= 0) & (labels < classes),
                   classes.is_constant() ? text("a target is not a class from 0 to {}", classes - 1)
                                         : "a target is not one of the model's classes");
  const Value rows = as_matrix(scores);
  const Value gains = options.probabilities
                          ? log_of_probability(gather(checked_probabilities(rows), 1, labels))
                          : gather(log_softmax(rows, 1), 1, labels);
  const Value chosen = amin(where(rows == amax(rows, {1}, true), iota(classes), classes), {1}, true);
  return {-sum(where(counts, gains, 0), {}), count_true(counts, scores.dtype()),
          count_true(counts & (chosen == labels), scores.dtype())};
}

LossTerms binary_loss(Value x, Value target, bool probabilities) {
  target = checked(target, !((target < 0) | (target > 1)), "a target lies outside 0 to 1");
  if (probabilities) x = checked_probabilities(x);
  const Value losses = probabilities
                           ? (target - 1) * log_of_probability(1 - x) - target * log_of_probability(x)
                           : (1 - target) * x - log_sigmoid(x);
  return {sum(losses, {}), scalar(x.numel(), x.dtype()),
          count_true((x > (probabilities ? 0.5 : 0.0)) == (target > 0.5), x.dtype())};
}

}  // namespace

LossTerms trace_loss(Values outputs, const NamedTensor& target, const TrainerOptions& options) {
  if (options.output < 0 || options.output >= std::ssize(outputs))
    fail("the loss reads output {}, but the model has {}, counted from 0", options.output, outputs.size());
  Value x = outputs[options.output];
  if (!x.defined() || !is_float(x.dtype()))
    fail("the loss reads output {}, which is not a floating-point tensor", options.output);
  x = cast(x, compute_type(x.dtype()));
  if (options.loss == Loss::kCrossEntropy) return class_loss(x, target, options);
  if (options.loss == Loss::kBinaryCrossEntropy)
    return binary_loss(x, fed_from(target, x.type()), options.probabilities);
  if (options.loss == Loss::kMeanSquaredError) x = pow(x - fed_from(target, x.type()), 2);
  return {sum(x, {}), scalar(x.numel(), x.dtype()), {}};
}

}  // namespace taper
