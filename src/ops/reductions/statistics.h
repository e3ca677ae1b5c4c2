// Reductions that are made of the primitive ones. As in ATen, no dimensions means all of them.
#pragma once

#include "graph/value.h"

namespace taper {

Value vector_norm(Value x, double order, const Ints& dims, bool keepdim = false);
Value logsumexp(Value x, const Ints& dims, bool keepdim = false);

// pow(size, exponent) for a size that is not negative, with no gradient at zero, as PyTorch's norms have.
Value power_of_size(Value size, double exponent);

}  // namespace taper
