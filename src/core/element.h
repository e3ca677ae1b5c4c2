// Single elements of any dtype, for code that is in no hurry.
#pragma once

#include <cstdint>

#include "taper/tensor.h"

namespace taper {

// Wide enough for every int64 and every double.
using Number = long double;

// Element `index` of a contiguous tensor that is not complex.
Number read_element(const Tensor& tensor, int64_t index);

// Floats round, and a complex element gets no imaginary part. Returns false if an integer type or bool cannot
// hold the number.
bool write_element(const Tensor& tensor, int64_t index, Number number);

// A complex tensor's parts where they lie, in one more dimension of size 2. Any other tensor as it is.
Tensor view_as_parts(const Tensor& tensor);

}  // namespace taper
