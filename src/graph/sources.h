// The nodes that have no operands: inputs, constants and numbers.
#pragma once

#include "graph/entry.h"

namespace taper {

// Their first argument is an index: among the plan's inputs, and among the model's constants.
extern const Operator kInput;
extern const Operator kConstant;
extern const Operator kScalar;

Value source(const Operator& input_or_constant, int64_t index, const TensorType& type);

// A zero-dimensional tensor.
Value scalar(Scalar number, DType dtype);

// The number that fills `value`, if it is a scalar or a view of one.
std::optional<Scalar> number_in(Value value);

}  // namespace taper
