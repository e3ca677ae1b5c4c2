// Gradients of the primitives of linear algebra, and of the Fourier transform.
#include "ops/linalg/linalg.h"

#include "grad/rule.h"
#include "ops/linalg/fourier.h"
#include "ops/ops.h"
#include "ops/products/matmul.h"

namespace taper {

extern const Operator kAtenCholeskySolve, kAtenCholeskyInverse, kAtenLinalgQr, kAtenQr, kCompletion,
    kPseudoinverse;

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

Value skew(Value x) { return x - transposed(x); }

// What the orthonormal `rows` do not span of those of `x`.
Value outside_of(Value rows, Value x) { return x - matmul(matmul(x, transposed(rows)), rows); }

// Both kinds of vector are rows here.
void svd_gradient(const Backward& b) {
  const Value left = b.result(0);
  const Value right = b.result(2);
  const Value across = unsqueeze(b.result(1), -2);
  const Value down = unsqueeze(b.result(1), -1);
  Value scaled = unsqueeze(b.gradient(1), -1) * right;
  if (b.has_gradient(0) || b.has_gradient(2)) {
    const Value turns = skew(matmul(left, transposed(b.gradient(0)))) * across +
                        down * skew(matmul(right, transposed(b.gradient(2))));
    scaled =
        scaled + matmul(where(above_diagonal(turns) == 0, 0, turns / (across * across - down * down)), right);
  }
  if (b.has_gradient(2) && !known(right.size(-1) == right.size(-2)))
    scaled = scaled + outside_of(right, b.gradient(2) / down);
  b.give(0, matmul(transposed(left), scaled));
  if (b.has_gradient(0) && !known(left.size(-1) == left.size(-2)))
    b.give(0, matmul(transposed(outside_of(left, b.gradient(0) / down)), right));
}

// It holds where the rank is constant, also if that is not full.
void pseudoinverse_gradient(const Backward& b) {
  const Value a = b.operand();
  const Value p = b.result();
  const Value g = transposed(b.gradient());
  const Value first = matmul(matmul(g, p), transposed(p));
  const Value second = matmul(matmul(transposed(p), p), g);
  b.give(0, first - matmul(a, matmul(p, first)) + second - matmul(matmul(second, p), a) -
                transposed(matmul(p, matmul(g, p))));
}

void qr_gradient(const Backward& b) {
  const SymInt rows = b.operand().size(-2);
  const SymInt columns = b.operand().size(-1);
  // PyTorch has none without Q, or for a complete one with spare columns.
  if (b.result(0).rank() < 2 || !known(b.result(1).size(-2) <= columns)) return b.lack(0);
  const auto wide = [](Value x) { return cast(x, DType::kFloat64); };
  const Value q = wide(b.result(0));
  const Value r = wide(b.result(1));
  const Value inner = matmul(wide(b.gradient(1)), transposed(r)) - matmul(transposed(q), wide(b.gradient(0)));
  const Value above = above_diagonal(inner) >= 0;
  if (known(rows >= columns))
    return b.give(0, solve_from_right(matmul(q, where(above, inner, transposed(inner))) + wide(b.gradient(0)),
                                      transposed(r), false));
  const Value of_square =
      solve_from_right(matmul(q, where(above, 0, -skew(inner))), transposed(slice(r, -1, 0, rows)), false);
  b.give(0, pad(of_square, r.rank() - 1, 0, columns - rows, 0) + matmul(q, wide(b.gradient(1))));
}

// It is a corner of the exponential of [[a^T, g], [0, a^T]]. A large g would cost squarings and digits.
void matrix_exp_gradient(const Backward& b) {
  const Value a = transposed(b.operand());
  const SymInt size = a.size(-1);
  const Value total = sum(abs(b.gradient()), {-2, -1}, true);
  const Value unit = where(total > 0, total, 1);
  const Value whole = concat({concat({a, b.gradient() / unit}, -1), concat({full_like(a, 0), a}, -1)}, -2);
  b.give(0, slice(slice(call(kMatrixExp, {whole}), -2, 0, size), -1, size, size) * unit);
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
extern constexpr Gradient kCompletionGradient = rule(kCompletion, give_nothing);  // as in PyTorch
extern constexpr Gradient kPseudoinverseGradient = rule(kPseudoinverse, pseudoinverse_gradient);
extern constexpr Gradient kAtenLinalgQrGradient = rule(kAtenLinalgQr, qr_gradient);
extern constexpr Gradient kAtenQrGradient = rule(kAtenQr, qr_gradient);
extern constexpr Gradient kMatrixExpGradient = rule(kMatrixExp, matrix_exp_gradient);
extern constexpr Gradient kFftGradient = rule(kFft, fft_gradient);

}  // namespace taper
