// Gradients of matrix products and attention.
#include <cmath>

#include "grad/rule.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"
#include "ops/reductions/softmax.h"

namespace taper {

extern const Operator kAttention;

namespace {

// Unlike matmul(), this never packs its right operand in a step of its own.
Value product_of(Value a, Value b) { return call(kMatmul, {a, b}); }

void matmul_gradient(const Backward& b) {
  b.give(0, product_of(b.gradient(), transpose(b.operand(1), -1, -2)));
  b.give(1, product_of(transpose(b.operand(0), -1, -2), b.gradient()));
}

void dense_gradient(const Backward& b) {
  const Value weight = b.operand(1);
  // A frozen weight is packed once.
  b.give(0, b.wants(weight) ? product_of(b.gradient(), weight) : matmul(b.gradient(), weight));
  b.give(weight, product_of(transpose(b.gradient(), 0, 1), b.operand()));
}

// The probabilities are computed again, so that only one layer's exist at a time. The query heads that share
// a key head count as more queries.
void attention_gradient(const Backward& b) {
  const Value key = b.operand(1);
  const Value mask = b.operand(3);
  const Value scale = b.operand(5);
  const Shape& shape = b.operand().shape();
  const SymInt rows = shape[1] / max(key.size(1), 1) * shape[2];
  const auto by_key_head = [&](Value x) { return reshape(x, {shape[0], key.size(1), rows, x.size(3)}); };
  const auto by_head = [&](Value x) { return reshape(x, shape.with(3, x.size(3))); };
  const Value query = by_key_head(b.operand());
  const Value g = by_key_head(transpose(b.gradient(), 1, 2));

  Value scores = by_head(product_of(query, transpose(key, 2, 3))) * scale;
  if (mask.defined()) scores = mask.dtype() == DType::kBool ? where(mask, scores, -INFINITY) : scores + mask;
  if (b.arg(4).integer() != 0)
    scores = where(iota(key.size(2)) <= unsqueeze(iota(shape[2]), 1), scores, -INFINITY);
  const Value weights = by_key_head(mask.defined() ? safe_softmax(scores, -1) : softmax(scores, -1));
  b.give(2, product_of(transpose(weights, 2, 3), g));

  const Value expected = by_key_head(transpose(sum(b.gradient() * b.result(), {3}, true), 1, 2));
  const Value of_scores = weights * (product_of(g, transpose(b.operand(2), 2, 3)) - expected);
  b.give(mask, by_head(of_scores));
  b.give(0, by_head(product_of(of_scores * scale, key)));
  b.give(1, product_of(transpose(of_scores * scale, 2, 3), query));
}

}  // namespace

extern constexpr Gradient kMatmulGradient = rule(kMatmul, matmul_gradient);
extern constexpr Gradient kDenseGradient = rule(kDense, dense_gradient);
extern constexpr Gradient kAttentionGradient = rule(kAttention, attention_gradient);

}  // namespace taper
