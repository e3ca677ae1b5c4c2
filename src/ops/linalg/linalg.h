// The primitives of linear algebra. They take batches of float64 matrices, so each operator widens its
// arguments once and narrows its results.
#pragma once

#include <algorithm>
#include <array>

#include "graph/graph.h"

namespace taper {

extern const Operator kLu, kPivotOrder, kCholesky, kQr, kSolveTriangle, kSymmetricEigen, kSvd, kMatrixExp;
extern const Operator kGeneralEigen;

// Applies a primitive that has several results.
template <size_t kCount>
std::array<Value, kCount> results_of(const Operator& op, std::initializer_list<Arg> args) {
  std::array<Value, kCount> results;
  std::ranges::transform(call_boxed(op, args).items(), results.begin(), &Arg::tensor);
  return results;
}

// `x` as float64, once it has passed for a batch of floating-point matrices, or of square ones.
Value wide_matrices(Value x);
Value wide_squares(Value x);

// The sizes before the last two; and the reverse.
Shape batch_shape(Value matrices);
Shape matrices_shape(const Shape& batch, SymInt rows, SymInt columns);

// Broadcasts only the sizes before the last two.
Value in_batch(Value matrices, const Shape& batch);

Value transposed(Value matrices);
Value identity_matrix(SymInt rows, SymInt columns, DType dtype = DType::kFloat64);

// The diagonal of matrices that need not be square.
Value leading_diagonal(Value matrices);

// The first `count` rows, zero below the diagonal; and the first `count` columns, one on it and zero above.
Value upper_factor(Value packed, SymInt count);
Value unit_lower_factor(Value packed, SymInt count);

// P L U with both triangles in one matrix. Row i was swapped with row pivots[i], counting from zero.
struct LuFactors {
  Value packed;
  Value pivots;
};
LuFactors factor_lu(Value a, bool pivot = true);

// Where each of `rows` rows comes from after those swaps.
Value pivot_order(Value pivots, SymInt rows);

// The lower factor, and the order of the first minor that is not positive, or zero.
std::array<Value, 2> factor_cholesky(Value a);

// As torch.geqrf.
std::array<Value, 2> factor_qr(Value a);

// These solve a x = b, and broadcast the batches.
Value solve_triangle(Value a, Value b, bool upper, bool unit = false);
Value solve_lu(const LuFactors& a, Value b, bool transpose_a = false);

// Ascending values, and vectors as columns, from the lower triangle.
std::array<Value, 2> symmetric_eigen(Value a);

// U, S and Vh, as narrow as they can be.
std::array<Value, 3> thin_svd(Value a);

// The product of the reflections that factor_qr describes, or its transpose, times `x`.
Value reflect(Value reflections, Value scales, Value x, bool transpose_product = false);

}  // namespace taper
