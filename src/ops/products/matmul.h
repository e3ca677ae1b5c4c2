// Matrix products.
#pragma once

#include <optional>

#include "graph/entry.h"

namespace taper {

extern const Operator kMatmul, kDense;

Value matmul(Value a, Value b);
Value linear(Value x, Value weight, std::optional<Value> bias);

// Each matrix in the last two dimensions as kernels::gemm takes it. For weights, this is folded at load.
Value pack_matrices(Value weights);

}  // namespace taper
