// The losses that compare elements or embeddings.
#include "ops/reductions/losses.h"

#include <numbers>

#include "ops/elementwise/activations.h"
#include "ops/elementwise/elementary.h"
#include "ops/ops.h"
#include "ops/reductions/distances.h"
#include "ops/sizes.h"

namespace taper {
namespace {

// As clamp_min(x, 0), whose gradient at zero is 1.
Value hinge(Value x) { return where(x < 0, 0, x); }

Value weighted_losses(Value losses, Maybe<Value> weights) {
  return weights ? losses * broadcast_to(cast(*weights, losses.dtype()), losses.shape()) : losses;
}

Value l1_loss(Value x, Value target, int64_t reduction) { return reduce_losses(abs(x - target), reduction); }
Value mse_loss(Value x, Value target, int64_t reduction) {
  return reduce_losses(pow(x - target, 2), reduction);
}

Value smooth_l1_loss(Value x, Value target, int64_t reduction, double beta) {
  if (beta < 0) fail("beta must not be negative");
  if (beta == 0) return l1_loss(x, target, reduction);
  const Value error = abs(x - target);
  return reduce_losses(where(error < beta, error * error * 0.5 / beta, error - beta / 2), reduction);
}

Value huber_loss(Value x, Value target, int64_t reduction, double delta) {
  if (delta <= 0) fail("delta must be positive");
  const Value error = abs(x - target);
  return reduce_losses(where(error < delta, error * error * 0.5, (error - delta / 2) * delta), reduction);
}

Value binary_cross_entropy(Value x, Value target, Maybe<Value> weights, int64_t reduction) {
  constexpr double kLowestLog = -100;
  require_same_dtype(x, target);
  target = reshape(target, x.shape());
  x = checked(x, (x >= 0) & (x <= 1) & (target >= 0) & (target <= 1),
              "probabilities must be between 0 and 1");
  const Value losses = (target - 1) * maximum(log1p(-x), kLowestLog) - target * maximum(log(x), kLowestLog);
  return reduce_losses(weighted_losses(losses, weights), reduction);
}

Value binary_cross_entropy_with_logits(Value x, Value target, Maybe<Value> weights,
                                       Maybe<Value> positive_weights, int64_t reduction) {
  Value log_probability = log_sigmoid(x);
  if (positive_weights) log_probability = log_probability * ((*positive_weights - 1) * target + 1);
  return reduce_losses(weighted_losses(cast((1 - target) * x - log_probability, target.dtype()), weights),
                       reduction);
}

Value kl_div(Value x, Value target, int64_t reduction, bool log_target) {
  return reduce_losses(log_target ? exp(target) * (target - x) : xlogy(target, target) - target * x,
                       reduction);
}

Value poisson_nll_loss(Value x, Value target, bool log_input, bool with_stirling, double eps,
                       int64_t reduction) {
  Value losses = log_input ? exp(x) - rounded(target * x) : x - target * log(x + eps);
  if (with_stirling) {
    const Value count = where(target <= 1, 1, to_float(target));
    losses = losses +
             where(target <= 1, 0, count * log(count) - count + log(count * (2 * std::numbers::pi)) * 0.5);
  }
  return reduce_losses(losses, reduction);
}

Value soft_margin_loss(Value x, Value target, int64_t reduction) {
  return reduce_losses(log1p(rounded(exp(-x * cast(target, x.dtype())))), reduction);
}

Value margin_ranking_loss(Value a, Value b, Value target, double margin, int64_t reduction) {
  return reduce_losses(hinge(rounded(-target * (a - b)) + margin), reduction);
}

Value hinge_embedding_loss(Value x, Value target, double margin, int64_t reduction) {
  const Value apart = where(target != 1, hinge(rounded(rounded(scalar(margin, x.dtype())) - x)), 0);
  return reduce_losses(rounded(apart + where(target != -1, x, 0)), reduction);
}

Value cosine_embedding_loss(Value a, Value b, Value target, double margin, int64_t reduction) {
  constexpr double kEpsilon = 1e-12;
  require_rank(target, 0, 1);
  require_rank(a, target.rank() + 1, target.rank() + 1);
  require_rank(b, a.rank(), a.rank());
  const auto dot = [](Value x, Value y) { return sum(accumulating(rounded(x * y), {}), {-1}); };
  const Value cosine = dot(a, b) / sqrt((dot(a, a) + kEpsilon) * (dot(b, b) + kEpsilon));
  return reduce_losses(where(target == 1, 1 - cosine, 0) + where(target == -1, hinge(cosine - margin), 0),
                       reduction);
}

Value triplet_margin_loss(Value anchor, Value near, Value far, double margin, double order, double eps,
                          bool swap, int64_t reduction) {
  const auto distance = [&](Value a, Value b) { return pairwise_distance(a, b, order, eps, false); };
  const Value apart = swap ? minimum(distance(anchor, far), distance(near, far)) : distance(anchor, far);
  return reduce_losses(hinge(distance(anchor, near) + margin - apart), reduction);
}

}  // namespace

Value reduce_losses(Value losses, int64_t reduction) {
  if (reduction == kEachLoss) return losses;
  if (reduction != kMeanLoss && reduction != kTotalLoss) fail("{} is not a reduction", reduction);
  // PyTorch stores each loss first, which in half precision can overflow.
  losses = rounded(losses);
  return reduction == kMeanLoss ? mean(losses, {}) : sum(accumulating(losses, {}), {});
}

extern constexpr Operator kAtenL1Loss =
    def<"aten::l1_loss(Tensor self, Tensor target, int reduction=1) -> Tensor", l1_loss>();
extern constexpr Operator kAtenMseLoss =
    def<"aten::mse_loss(Tensor self, Tensor target, int reduction=1) -> Tensor", mse_loss>();
extern constexpr Operator kAtenSmoothL1Loss =
    def<"aten::smooth_l1_loss(Tensor self, Tensor target, int reduction=1, float beta=1.0) -> Tensor",
        smooth_l1_loss>();
extern constexpr Operator kAtenHuberLoss =
    def<"aten::huber_loss(Tensor self, Tensor target, int reduction=1, float delta=1.0) -> Tensor",
        huber_loss>();
extern constexpr Operator kAtenBinaryCrossEntropy = def<
    "aten::binary_cross_entropy(Tensor self, Tensor target, Tensor? weight=None, int reduction=1) -> Tensor",
    binary_cross_entropy>();
extern constexpr Operator kAtenBinaryCrossEntropyWithLogits =
    def<"aten::binary_cross_entropy_with_logits(Tensor self, Tensor target, Tensor? weight=None, Tensor? "
        "pos_weight=None, int reduction=1) -> Tensor",
        binary_cross_entropy_with_logits>();
extern constexpr Operator kAtenKlDiv =
    def<"aten::kl_div(Tensor self, Tensor target, int reduction=1, *, bool log_target=False) -> Tensor",
        kl_div>();
extern constexpr Operator kAtenPoissonNllLoss =
    def<"aten::poisson_nll_loss(Tensor input, Tensor target, bool log_input, bool full, float eps, int "
        "reduction) -> Tensor",
        poisson_nll_loss>();
extern constexpr Operator kAtenSoftMarginLoss =
    def<"aten::soft_margin_loss(Tensor self, Tensor target, int reduction=1) -> Tensor", soft_margin_loss>();
extern constexpr Operator kAtenMarginRankingLoss =
    def<"aten::margin_ranking_loss(Tensor input1, Tensor input2, Tensor target, float margin=0.0, int "
        "reduction=1) -> Tensor",
        margin_ranking_loss>();
extern constexpr Operator kAtenHingeEmbeddingLoss =
    def<"aten::hinge_embedding_loss(Tensor self, Tensor target, float margin=1.0, int reduction=1) -> Tensor",
        hinge_embedding_loss>();
extern constexpr Operator kAtenCosineEmbeddingLoss =
    def<"aten::cosine_embedding_loss(Tensor input1, Tensor input2, Tensor target, float margin=0.0, int "
        "reduction=1) -> Tensor",
        cosine_embedding_loss>();
extern constexpr Operator kAtenTripletMarginLoss =
    def<"aten::triplet_margin_loss(Tensor anchor, Tensor positive, Tensor negative, float margin=1.0, float "
        "p=2.0, float eps=1e-06, bool swap=False, int reduction=1) -> Tensor",
        triplet_margin_loss>();

}  // namespace taper
