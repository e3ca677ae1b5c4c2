// Tensors as the dense floats that quantising works on.
#pragma once

#include <vector>

#include "taper/tensor.h"

namespace taper::quant {

using Dims = std::vector<int64_t>;

// items[order[0]], items[order[1]], ...
Dims picked(Extents items, const Dims& order);
Dims inverse(const Dims& order);
Dims dims_up_to(size_t rank);

// The dimensions from the one with the longest stride to the one with the shortest.
Dims memory_order(Extents strides);

Tensor permuted(const Tensor& tensor, const Dims& order);
Tensor reshaped(const Tensor& contiguous, Extents shape);

// A copy whose dimensions lie in memory in that order.
Tensor laid_out(const Tensor& tensor, const Dims& order);

// Contiguous float32, copied only if need be. A complex tensor gives its parts.
Tensor as_floats(const Tensor& tensor);

// Contiguous float32 as float16 or bfloat16.
Tensor as_halves(const Tensor& floats, DType dtype);

}  // namespace taper::quant
