// Between tensors and Python numbers.
#pragma once

#include <string_view>

#include "graph/entry.h"

namespace taper {

extern const Operator kItem, kCheck;

// The value of a one-element tensor, as a new symbol. Nothing after it is planned until the value is there.
Scalar item(Value x);

// The same for a count that lies between 0 and `at_most`.
SymInt data_dependent_size(Value count, SymInt at_most);

// `x`, but computing it is an Error unless every element of `holds` is true.
Value checked(Value x, Value holds, std::string_view message);

}  // namespace taper
