// The gradient of attention. Its weights are computed again, and not kept.
#include "ops/products/attention.h"

#include <cmath>

#include "grad/rule.h"
#include "graph/implement.h"
#include "kernels/products/attention_gradient.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"
#include "ops/reductions/softmax.h"

namespace taper {
namespace {

// Those of kernels::AttentionGradients, and then the mask's.
std::array<Value, 4> whole_gradients(Value query, Value key, Value value, Maybe<Value> mask, Value of_out,
                                     bool causal, Scalar scale) {
  const auto product = [](Value a, Value b) { return call(kMatmul, {a, b}); };
  key = for_each_head(key, query.size(1));
  const Value scores = masked_scores(product(query, transpose(key, 2, 3)) * scale, mask, causal);
  const Value weights = mask ? safe_softmax(scores, -1) : softmax(scores, -1);
  const Value of_weights = product(of_out, transpose(for_each_head(value, query.size(1)), 2, 3));
  const Value of_scores = weights * (of_weights - sum(weights * of_weights, {3}, true));
  return {transpose(product(of_scores * scale, key), 1, 2),
          product(transpose(query, 2, 3), of_scores * scale), product(transpose(of_out, 2, 3), weights),
          of_scores};
}

std::array<Value, 3> operand_gradients(Value query, Value key, Value value, Maybe<Value> mask, Value of_out,
                                       bool causal, Scalar scale) {
  const std::array<Value, 4> all = whole_gradients(query, key, value, mask, of_out, causal, scale);
  return {all[0], all[1], all[2]};
}

void attention_gradient_kernel(Context& context, Rows query, Rows key, Rows value, Maybe<Rows> mask,
                               Rows of_out, bool causal, double scale, Dense of_query, Dense of_key,
                               Dense of_value) {
  kernels::attention_gradient(context,
                              {query, key, value, mask ? &*mask : nullptr, causal, static_cast<float>(scale)},
                              {of_out, of_query, of_key, of_value});
}

}  // namespace

extern constexpr Operator kAttentionBackward =
    def<"taper::attention_gradient(Tensor query, Tensor key, Tensor value, Tensor? mask, Tensor of_out, bool "
        "causal, "
        "float scale) -> (Tensor, Tensor, Tensor)",
        operand_gradients>();
extern constexpr Kernel kAttentionBackwardFloat32 =
    with_scratch(impl<kAttentionBackward, attention_gradient_kernel>(DType::kFloat32));

namespace {

void attention_gradient(const Backward& b) {
  const Value of_out = transpose(b.gradient(), 1, 2);
  std::array<Value, 4> found;
  if (b.wants(3)) {
    found = whole_gradients(b.operand(0), b.operand(1), b.operand(2), b.operand(3), of_out,
                            b.arg(4).integer() != 0, b.arg(5).number());
    b.give(3, found[3]);
  } else {
    const Arg results = call_boxed(kAttentionBackward,
                                   {{b.arg(0), b.arg(1), b.arg(2), b.arg(3), of_out, b.arg(4), b.arg(5)}});
    std::ranges::transform(results.items(), found.begin(), &Arg::tensor);
  }
  b.give(0, transpose(found[0], 1, 2));
  const Shape groups = {b.operand(1).size(1), b.operand().size(1) / max(b.operand(1).size(1), 1)};
  for (const int64_t at : {1, 2})
    b.give(at, transpose(groups[1].is(1) ? found[at] : sum(unflatten(found[at], 1, groups), {2}), 2, 3));
}

}  // namespace

extern constexpr Gradient kAttentionGradient = rule(kAttention, attention_gradient);

}  // namespace taper
