// float32 matrix products.
#pragma once

#include <cstdint>

#include "core/context.h"
#include "core/view.h"
#include "kernels/products/weight_format.h"

namespace taper::kernels {

// How many floats pack_panels writes for weights of [columns, depth].
int64_t packed_matrix_size(int64_t columns, int64_t depth);

// These two are kFloatMatrix's, and kHalfMatrix shares them.
int64_t float_matrix_size(const WeightShape& shape);
void pack_float_matrix(Context& context, const WeightShape& shape, const View& weights, float* packed);

// Where the matrix with this flat batch index starts.
inline int64_t matrix_offset(const View& batch, int64_t index) {
  int64_t offset = 0;
  for (int64_t dim = batch.rank - 3; dim >= 0; --dim) {
    offset += index % batch.shape[dim] * batch.strides[dim];
    index /= batch.shape[dim];
  }
  return offset;
}

// out[..., M, N] = a[..., M, K] @ b[..., K, N]. The batch sizes are equal, `a` and `b` have any strides, and
// `out` is contiguous.
void batched_gemm(Context& context, const View& a, const View& b, const View& out);

}  // namespace taper::kernels
