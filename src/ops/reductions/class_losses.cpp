// The losses whose targets name classes. Scores are [C], or [N, C, ...].
#include "ops/indexing/sorting.h"
#include "ops/ops.h"
#include "ops/reductions/losses.h"
#include "ops/reductions/softmax.h"
#include "ops/sizes.h"

namespace taper {
namespace {

int64_t class_dim(Value scores) {
  require_rank(scores, 1, kMaxRank);
  return scores.rank() == 1 ? 0 : 1;
}

Value weighted_by_class(Value scores, Maybe<Value> weights) {
  if (!weights) return scores;
  require(weights->numel() == scores.size(class_dim(scores)), "{} needs a weight for each class", scores);
  return scores * along(cast(*weights, scores.dtype()), class_dim(scores), scores.rank());
}

Value class_numbers(Value target) {
  if (!is_integer(target.dtype())) fail("classes must be integers, not {}", target.dtype());
  return cast(target, DType::kInt64);
}

// The loss, and the total weight of the targets that count.
std::array<Value, 2> smoothed_nll(Value log_probabilities, Value target, Maybe<Value> weights,
                                  int64_t reduction, SymInt ignored, double smoothing) {
  const int64_t dim = class_dim(log_probabilities);
  const DType dtype = log_probabilities.dtype();
  const SymInt classes = log_probabilities.size(dim);
  target = class_numbers(dim == 0 ? reshape(target, {}) : target);
  require_same_shape(unsqueeze(target, dim).shape(), log_probabilities.shape().with(dim, 1));
  const Value counts = target != ignored;
  target = where(counts, target, 0);
  if (weights) require(weights->numel() == classes, "{} needs a weight for each class", log_probabilities);
  const Value weight = weights ? take(flatten(cast(*weights, dtype)), 0, target) : scalar(1, dtype);
  Value gain = drop_dim(gather(log_probabilities, dim, unsqueeze(target, dim)), dim) * weight;
  if (smoothing > 0) {
    gain = gain * (1 - smoothing) +
           sum(weighted_by_class(log_probabilities, weights), {dim}) * smoothing / classes;
  }
  const Value losses = where(counts, -gain, 0);
  const Value total_weight = sum(where(counts, weight, 0), {});
  if (reduction == kMeanLoss) return {sum(losses, {}) / total_weight, total_weight};
  return {reduce_losses(losses, reduction),
          reduction == kEachLoss && dim == 1 ? scalar(0, dtype) : total_weight};
}

std::array<Value, 2> nll_loss_and_weight(Value log_probabilities, Value target, Maybe<Value> weights,
                                         int64_t reduction, SymInt ignored) {
  return smoothed_nll(log_probabilities, target, weights, reduction, ignored, 0);
}

Value nll_loss(Value log_probabilities, Value target, Maybe<Value> weights, int64_t reduction,
               SymInt ignored) {
  return nll_loss_and_weight(log_probabilities, target, weights, reduction, ignored)[0];
}

// The target holds class numbers, or each class's probability.
Value cross_entropy(Value scores, Value target, Maybe<Value> weights, int64_t reduction, SymInt ignored,
                    double smoothing) {
  if (smoothing > 1) fail("label_smoothing must be at most 1");
  const int64_t dim = class_dim(scores);
  const Value log_probabilities = log_softmax(scores, dim);
  if (!is_float(target.dtype()))
    return smoothed_nll(log_probabilities, target, weights, reduction, ignored, smoothing)[0];
  require_same_shape(scores.shape(), target.shape());
  if (smoothing > 0) target = target * (1 - smoothing) + scalar(smoothing, target.dtype()) / scores.size(dim);
  return reduce_losses(-sum(weighted_by_class(log_probabilities, weights) * target, {dim}), reduction);
}

Value score_matrix(Value scores) {
  require_rank(scores, 0, 2);
  return scores.rank() == 2 ? scores : reshape(scores, {1, scores.numel()});
}

Value multi_margin_loss(Value scores, Value target, Scalar power, Scalar margin, Maybe<Value> weights,
                        int64_t reduction) {
  require((power == 1) | (power == 2), "p must be 1 or 2");
  require_rank(target, 0, 1);
  const Value rows = score_matrix(scores);
  const Value right = reshape(class_numbers(target), {rows.size(0), 1});
  const Value excess = margin - gather(rows, 1, right) + rows;
  Value terms = pow(where((excess > 0) & (iota(rows.size(1)) != right), excess, 0), power);
  if (weights) terms = terms * take(flatten(*weights), 0, right);
  return reduce_losses(reshape(mean(terms, {1}), target.shape()), reduction);
}

// Each target class should beat each other class by 1. Sorting the others spares a table of all pairs. A
// row's targets end at its first negative number.
std::array<Value, 2> multilabel_margin_loss_and_mask(Value scores, Value target, int64_t reduction) {
  const Value rows = cast(score_matrix(scores), DType::kFloat64);
  const SymInt classes = rows.size(1);
  Value labels = class_numbers(score_matrix(target));
  require_same_shape(rows.shape(), labels.shape());
  labels = checked(labels, (labels >= -1) & (labels < classes), "a target is not a class");
  const Value listed = cumsum(cast(labels < 0, DType::kInt64), 1) == 0;
  labels = where(listed, labels, 0);
  const Value is_target = scatter(full_like(labels, 0), 1, labels, listed, Combine::kMax) != 0;
  const Value others = sorted(where(is_target | isnan(rows), -INFINITY, rows));
  const Value bar = gather(rows, 1, labels) - 1;
  const Value above = Value(classes) - search_sorted(others, bar, true);
  const Value top_sums = pad(cumsum(flip(others, 1), 1), 1, 1, 0, 0);
  const Value losses = mean(where(listed & (above > 0), gather(top_sums, 1, above) - above * bar, 0), {1});
  return {cast(reduce_losses(scores.rank() == 2 ? losses : reshape(losses, {}), reduction), scores.dtype()),
          cast(reshape(is_target, target.shape()), scores.dtype())};
}

Value multilabel_margin_loss(Value scores, Value target, int64_t reduction) {
  return multilabel_margin_loss_and_mask(scores, target, reduction)[0];
}

}  // namespace

extern constexpr Operator kAtenCrossEntropyLoss =
    def<"aten::cross_entropy_loss(Tensor self, Tensor target, Tensor? weight=None, int reduction=1, SymInt "
        "ignore_index=-100, float label_smoothing=0.0) -> Tensor",
        cross_entropy>();
extern constexpr Operator kAtenNllLoss =
    def<"aten::nll_loss(Tensor self, Tensor target, Tensor? weight=None, int reduction=1, SymInt "
        "ignore_index=-100) -> Tensor",
        nll_loss>();
extern constexpr Operator kAtenNllLoss2d =
    def<"aten::nll_loss2d(Tensor self, Tensor target, Tensor? weight=None, int reduction=1, SymInt "
        "ignore_index=-100) -> Tensor",
        nll_loss>();
extern constexpr Operator kAtenNllLossNd =
    def<"aten::nll_loss_nd(Tensor self, Tensor target, Tensor? weight=None, int reduction=1, SymInt "
        "ignore_index=-100) -> Tensor",
        nll_loss>();
extern constexpr Operator kAtenNllLossForward =
    def<"aten::nll_loss_forward(Tensor self, Tensor target, Tensor? weight, int reduction, SymInt "
        "ignore_index) -> (Tensor output, Tensor total_weight)",
        nll_loss_and_weight>();
extern constexpr Operator kAtenNllLoss2dForward =
    def<"aten::nll_loss2d_forward(Tensor self, Tensor target, Tensor? weight, int reduction, SymInt "
        "ignore_index) -> (Tensor output, Tensor total_weight)",
        nll_loss_and_weight>();
extern constexpr Operator kAtenMultiMarginLoss =
    def<"aten::multi_margin_loss(Tensor self, Tensor target, Scalar p=1, Scalar margin=1, Tensor? "
        "weight=None, int reduction=1) -> Tensor",
        multi_margin_loss>();
extern constexpr Operator kAtenMultilabelMarginLoss =
    def<"aten::multilabel_margin_loss(Tensor self, Tensor target, int reduction=1) -> Tensor",
        multilabel_margin_loss>();
extern constexpr Operator kAtenMultilabelMarginLossForward =
    def<"aten::multilabel_margin_loss_forward(Tensor self, Tensor target, int reduction) -> (Tensor output, "
        "Tensor is_target)",
        multilabel_margin_loss_and_mask>();

}  // namespace taper
