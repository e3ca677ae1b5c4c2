// Single elements of any dtype, to and from text.
#pragma once

#include <string>

#include "taper/tensor.h"

namespace taper::cli {

// Wide enough for every int64 and every double.
using Number = long double;

// Whether `text` is a number, true or false.
bool is_number(const std::string& text);

// A zero-dimensional tensor, or an undefined one if `dtype` cannot hold the number. Floats round.
Tensor parse_number(const std::string& text, DType dtype);

// An element of a contiguous tensor.
Number element(const Tensor& tensor, int64_t index);

// Integers in full, and floats to six digits.
std::string number_text(Number number, DType dtype = DType::kFloat64);

}  // namespace taper::cli
