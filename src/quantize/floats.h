// Tensors as the dense floats that quantising works on.
#pragma once

#include <vector>

#include "edit/archive.h"
#include "edit/nodes.h"
#include "taper/tensor.h"

namespace taper::quant {

using edit::argument, edit::Described, edit::graph_json, edit::GraphEditor, edit::integer_argument,
    edit::is_one_of, edit::is_value, edit::memory_order, edit::NewWeights, edit::Operand, edit::pack_archive,
    edit::values_among;

using Dims = std::vector<int64_t>;

// items[order[0]], items[order[1]], ...
Dims picked(Extents items, const Dims& order);
Dims inverse(const Dims& order);
Dims dims_up_to(size_t rank);

Tensor permuted(const Tensor& tensor, const Dims& order);
Tensor reshaped(const Tensor& contiguous, Extents shape);

// A copy whose dimensions lie in memory in that order.
Tensor laid_out(const Tensor& tensor, const Dims& order);

// Contiguous float32, copied only if need be. A complex tensor gives its parts.
Tensor as_floats(const Tensor& tensor);

// Contiguous float32 as float16 or bfloat16.
Tensor as_halves(const Tensor& floats, DType dtype);

}  // namespace taper::quant
