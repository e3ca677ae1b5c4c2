// Products of float32 activations with int8 weights. Each row is quantised as it comes.
#pragma once

#include <cstdint>

#include "core/context.h"
#include "core/view.h"
#include "kernels/products/product.h"

namespace taper::kernels {

// Sums this long fit 32 bits.
inline constexpr int64_t kMaxInt8Depth = 1 << 17;

// How many floats' worth pack_int8_matrix writes for weights of [columns, depth].
int64_t packed_int8_size(int64_t columns, int64_t depth);

// Quantises each row of `weights`, [columns, depth] with any strides, by a scale of its own.
void pack_int8_matrix(Context& context, const View& weights, float* packed);

// How many floats multiply_int8 needs in `spare`.
int64_t int8_spare_size(int64_t rows, int64_t depth);

// As multiply(), for one segment of positive depth, with `b` from pack_int8_matrix. `threads` may be null.
void multiply_int8(Context* threads, const Product& product, float* spare);

}  // namespace taper::kernels
