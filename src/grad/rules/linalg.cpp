// Gradients of the primitives of linear algebra, and of the Fourier transform.
#include "ops/linalg/linalg.h"

#include "grad/rule.h"
#include "ops/linalg/fourier.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"

namespace taper {

extern const Operator kAtenCholeskySolve, kAtenCholeskyInverse;

namespace {

// Column less row, for square matrices.
Value above_diagonal(Value matrices) {
  return iota(matrices.size(-1)) - unsqueeze(iota(matrices.size(-1)), 1);
}

// x a^-1
Value solve_from_right(Value x, Value a, bool upper) {
  return transposed(solve_triangle(transposed(a), transposed(x), !upper));
}

void solve_triangle_gradient(const Backward& b) {
  const bool upper = b.arg(2).integer() != 0;
  const int64_t unit = b.arg(3).integer();
  const Value of_right = solve_triangle(transposed(b.operand()), b.gradient(), !upper, unit != 0);
  const Value offsets = above_diagonal(b.operand());
  b.give(0, where(upper ? offsets >= unit : offsets <= -unit, -matmul(of_right, transposed(b.result())), 0));
  b.give(1, of_right);
}

void lu_gradient(const Backward& b) {
  const SymInt size = b.operand().size(-1);
  if (!decided_true(b.operand().size(-2) == size)) return b.lack(0);
  const Value lower = transposed(unit_lower_factor(b.result(), size));
  const Value upper = transposed(upper_factor(b.result(), size));
  const Value below = above_diagonal(lower) < 0;
  const Value inner = where(below, matmul(lower, where(below, b.gradient(), 0)),
                            matmul(where(below, 0, b.gradient()), upper));
  const Value permuted = solve_from_right(solve_triangle(lower, inner, true, true), upper, false);
  b.give(0, scatter(full_like(permuted, 0), -2, unsqueeze(pivot_order(b.result(1), size), -1), permuted));
}

// As in PyTorch, this and the next are symmetric, although the forward pass reads one triangle.
void cholesky_gradient(const Backward& b) {
  const Value lower = b.result();
  const Value inner = matmul(transposed(lower), b.gradient());
  const Value mirrored = where(above_diagonal(lower) <= 0, inner, transposed(inner)) * 0.5;
  b.give(0, solve_from_right(solve_triangle(transposed(lower), mirrored, true), lower, false));
}

void symmetric_eigen_gradient(const Backward& b) {
  const Value vectors = b.result(1);
  Value off_diagonal = 0;
  if (b.has_gradient(1)) {
    const Value turn = matmul(vectors, transposed(b.gradient(1)));
    off_diagonal = (turn - transposed(turn)) * 0.5 / (unsqueeze(b.result(), -2) - unsqueeze(b.result(), -1));
  }
  const Value inner = where(above_diagonal(vectors) == 0, unsqueeze(b.gradient(), -1), off_diagonal);
  b.give(0, matmul(transposed(vectors), matmul(inner, vectors)));
}

// PyTorch differentiates the product of the whole factor with its transpose, the unread triangle included.
void give_to_factor(const Backward& b, int64_t at, Value of_product) {
  const Value both = of_product + transposed(of_product);
  b.give(at, b.arg(at + 1).integer() != 0 ? matmul(b.operand(at), both) : matmul(both, b.operand(at)));
}

void cholesky_solve_gradient(const Backward& b) {
  const Value of_right = call(kAtenCholeskySolve, {b.gradient(), b.arg(1), b.arg(2)});
  b.give(0, of_right);
  give_to_factor(b, 1, -matmul(of_right, transposed(b.result())));
}

void cholesky_inverse_gradient(const Backward& b) {
  give_to_factor(b, 0, -matmul(b.result(), matmul(b.gradient(), b.result())));
}

// Of the singular values alone.
void svd_gradient(const Backward& b) {
  if (b.has_gradient(0) || b.has_gradient(2)) return b.lack(0);
  b.give(0, matmul(transposed(b.result(0)), unsqueeze(b.gradient(1), -1) * b.result(2)));
}

void fft_gradient(const Backward& b) {
  const SymInt dropped = b.operand().size(1) - b.result().size(1);
  const Complex back = fourier_transform(
      {pad(b.gradient(0), 1, 0, dropped, 0), pad(b.gradient(1), 1, 0, dropped, 0)}, 1, false);
  b.give(0, back.real);
  b.give(1, back.imag);
}

}  // namespace

extern constexpr Gradient kSolveTriangleGradient = rule(kSolveTriangle, solve_triangle_gradient);
extern constexpr Gradient kLuGradient = rule(kLu, lu_gradient);
extern constexpr Gradient kCholeskyGradient = rule(kCholesky, cholesky_gradient);
extern constexpr Gradient kAtenCholeskySolveGradient = rule(kAtenCholeskySolve, cholesky_solve_gradient);
extern constexpr Gradient kAtenCholeskyInverseGradient =
    rule(kAtenCholeskyInverse, cholesky_inverse_gradient);
extern constexpr Gradient kSymmetricEigenGradient = rule(kSymmetricEigen, symmetric_eigen_gradient);
extern constexpr Gradient kSvdGradient = rule(kSvd, svd_gradient);
extern constexpr Gradient kFftGradient = rule(kFft, fft_gradient);

}  // namespace taper
