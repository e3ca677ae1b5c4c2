// float32 matrix products.
#pragma once

#include <cstdint>

#include "core/context.h"
#include "core/view.h"
#include "kernels/products/epilogue.h"

namespace taper::kernels {

// How many floats pack_matrix writes for weights of [columns, depth].
int64_t packed_matrix_size(int64_t columns, int64_t depth);

// Rearranges `weights`, [columns, depth] with any strides, for gemm. `packed` is aligned to 64 bytes.
void pack_matrix(Context& context, const View& weights, float* packed);

// out = epilogue(x @ weights.T). `x` is [rows, depth] with contiguous rows; `out` is contiguous.
void gemm(Context& context, const View& x, const float* packed, const Epilogue& epilogue, const View& out);

// out[..., M, N] = a[..., M, K] @ b[..., K, N]. The batch sizes are equal, `a` and `b` have any strides, and
// `out` is contiguous.
void batched_gemm(Context& context, const View& a, const View& b, const View& out);

}  // namespace taper::kernels
