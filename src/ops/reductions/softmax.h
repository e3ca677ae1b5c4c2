// Softmax and its logarithm.
#pragma once

#include "graph/entry.h"

namespace taper {

// Over the rows of a matrix.
extern const Operator kSoftmax, kLogSoftmax;

Value softmax(Value x, int64_t dim);
Value log_softmax(Value x, int64_t dim);

// Gives zeros, not NaN, where every element is minus infinity.
Value safe_softmax(Value x, int64_t dim);

}  // namespace taper
