// Gradients of matrix products.
#include "grad/rule.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"

namespace taper {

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
  // A thin operand, as in an adapter, goes on the left, where it is transposed.
  constexpr int64_t kThin = 32;
  const bool is_thin = weight.size(1).fixed() <= kThin && weight.size(0).fixed() > 4 * kThin;
  b.give(weight, is_thin ? transpose(product_of(transpose(b.operand(), 0, 1), b.gradient()), 0, 1)
                         : product_of(transpose(b.gradient(), 0, 1), b.operand()));
}

}  // namespace

extern constexpr Gradient kMatmulGradient = rule(kMatmul, matmul_gradient);
extern constexpr Gradient kDenseGradient = rule(kDense, dense_gradient);

}  // namespace taper
