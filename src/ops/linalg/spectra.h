// Singular values, for the operators that build on them.
#pragma once

#include "graph/value.h"

namespace taper {

// Descending, in a's dtype.
Value singular_values(Value a);

// The greatest along `dim`, which is kept, of numbers that are not negative. Zero where there are none.
Value greatest_magnitude(Value x, int64_t dim);

}  // namespace taper
