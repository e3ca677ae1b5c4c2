// Matrix products.
#pragma once

#include <optional>

#include "graph/entry.h"

namespace taper {

extern const Operator kMatmul, kDense, kByteDense, kGroupedDense;

Value matmul(Value a, Value b);
Value linear(Value x, Value weight, std::optional<Value> bias);

// For any node whose first operand is the left one of a product.
SymInt matmul_flops(const Node& node);

}  // namespace taper
