// PyTorch's type promotion and broadcasting. Primitives do neither: their operands agree in dtype and shape.
#pragma once

#include <initializer_list>

#include "graph/entry.h"

namespace taper {

extern const Operator kCast;

// torch.result_type
DType result_type(Values operands);
inline DType result_type(std::initializer_list<Value> operands) { return result_type(Values(operands)); }

// The dtype of a function such as sin or true division: integers give float32.
inline DType float_type(DType dtype) { return is_float(dtype) ? dtype : DType::kFloat32; }

Value cast(Value x, DType dtype);
inline Value to_float(Value x) { return cast(x, float_type(x.dtype())); }

// Inside a decomposition, values of the narrow dtypes are carried in their compute type. This one rounds or
// wraps to its dtype. It is also never a view.
Value rounded(Value x);

Shape broadcast_shapes(const Shape& a, const Shape& b);

// Errors for shape rules.
void require_same_dtype(Value a, Value b);
void require_same_shape(const Shape& a, const Shape& b);
void require_rank(Value x, int64_t lowest, int64_t highest);
void require_float(Value x);

}  // namespace taper
