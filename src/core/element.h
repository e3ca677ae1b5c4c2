// Single elements of any dtype, for code that is in no hurry.
#pragma once

#include <cstdint>
#include <optional>

#include "taper/tensor.h"

namespace taper {

// Holds every int64 and every double, which a long double does not on all processors.
struct Number {
  explicit Number(int64_t integer) : real(static_cast<double>(integer)), whole(integer) {}
  explicit Number(double number);

  double real;
  std::optional<int64_t> whole;  // if it is one
};

// Element `index` of a contiguous tensor that is not complex.
Number read_element(const Tensor& tensor, int64_t index);

// Floats round, and a complex element gets no imaginary part. Returns false if an integer type or bool cannot
// hold the number.
bool write_element(const Tensor& tensor, int64_t index, const Number& number);

// A complex tensor's parts where they lie, in one more dimension of size 2. Any other tensor as it is.
Tensor view_as_parts(const Tensor& tensor);

}  // namespace taper
