// Linear algebra on batches of contiguous float64 matrices, which fill the last two dimensions.
#pragma once

#include "core/context.h"
#include "core/view.h"

namespace taper::kernels {

// As LAPACK's getrf, but the pivots count from zero.
void factor_lu(Context& context, const View& a, bool pivot, const View& lu, const View& pivots);

// Where each row comes from after the swaps that `pivots` list. One out of range is a failure.
Status apply_pivots(const View& pivots, const View& order);

// Reads the lower triangle. `failures` holds the order of the first minor that is not positive, or zero.
void factor_cholesky(Context& context, const View& a, const View& lower, const View& failures);

// As LAPACK's geqrf.
void factor_qr(Context& context, const View& a, const View& factors, const View& scales);

// Solves a x = b, reading one triangle of a, and with `unit` not its diagonal.
void solve_triangle(Context& context, const View& a, const View& b, bool upper, bool unit, const View& x);

// As LAPACK's sytrf and sytrs, on the lower triangle.
void factor_ldl(Context& context, const View& a, const View& factors, const View& pivots);
Status solve_ldl(Context& context, const View& factors, const View& pivots, const View& b, const View& x);

// The results are complex, as pairs, and the vectors are rows.
Status general_eigen(Context& context, const View& a, const View& values, const View& vectors);

// Reads the lower triangle. The values ascend, and the vectors are rows.
Status symmetric_eigen(Context& context, const View& a, const View& values, const View& vectors);

// a = transpose(left) diag(values) right, for a with no more rows than columns. The values descend.
Status singular_values(Context& context, const View& a, const View& left, const View& values,
                       const View& right);

void matrix_exp(Context& context, const View& a, const View& result);

}  // namespace taper::kernels
