// Gradients of layer norm, which group and instance norm use too, and of batch norm in training.
#include "grad/rule.h"
#include "ops/ops.h"
#include "ops/reductions/normalization.h"

namespace taper {

extern const Operator kLayerNorm, kAtenBatchNorm, kAtenNativeBatchNorm, kAtenNativeBatchNormLegit,
    kAtenNativeBatchNormLegitFunctional;

namespace {

void layer_norm_gradient(const Backward& b) {
  const Value x = b.operand();
  const Value scale = rsqrt(variance(x, {1}, 0, true) + b.operand(3));
  const Value normal = (x - mean(x, {1}, true)) * scale;
  const Value g = b.arg(1).is_none() ? b.gradient() : b.gradient() * b.operand(1);
  b.give(0, (g - mean(g, {1}, true) - normal * mean(g * normal, {1}, true)) * scale);
  b.give(1, b.gradient() * normal);
  b.give(2, b.gradient());
}

// Two sums over the batch serve all three gradients. Lowering shares the statistics with the forward pass.
void batch_norm_gradient(const Backward& b) {
  const bool training = b.arg(5).integer() != 0;
  if (!training || b.operand().rank() < 2 || decided_true(b.operand().numel() == 0)) return b.decline();
  if (!b.has_gradient(0)) return;
  const Value x = cast(b.operand(), compute_type(b.operand().dtype()));
  const Ints dims = dims_outside({1}, x.rank());
  const Value centre = mean(x, dims, true);
  const Value scale = rsqrt(variance(x, dims, 0, true) + b.operand(7));
  const Value g = cast(b.gradient(), x.dtype());
  const Value of_bias = sum(g, dims, true);
  const Value of_weight = sum((x - centre) * g, dims, true) * scale;
  const SymInt count = reduced_count(x, dims);
  const Value factor = b.arg(1).is_none() ? scale : scale * *per_channel(b.operand(1), x);
  b.give(0, ((x - centre) * (of_weight * scale / -count) + g - of_bias / count) * factor);
  b.give(1, flatten(of_weight));
  b.give(2, flatten(of_bias));
}

}  // namespace

extern constexpr Gradient kLayerNormGradient = rule(kLayerNorm, layer_norm_gradient);
extern constexpr Gradient kAtenBatchNormGradient = rule(kAtenBatchNorm, batch_norm_gradient);
extern constexpr Gradient kAtenNativeBatchNormGradient = rule(kAtenNativeBatchNorm, batch_norm_gradient);
extern constexpr Gradient kAtenNativeBatchNormLegitGradient =
    rule(kAtenNativeBatchNormLegit, batch_norm_gradient);
extern constexpr Gradient kAtenNativeBatchNormLegitFunctionalGradient =
    rule(kAtenNativeBatchNormLegitFunctional, batch_norm_gradient);

}  // namespace taper
