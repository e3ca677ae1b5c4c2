// Reductions and running totals.
#pragma once

#include "graph/entry.h"

namespace taper {

extern const Operator kSum, kProd, kAmax, kAmin, kCumsum;

// These keep the dtype. As in ATen, no dimensions means all of them.
Value sum(Value x, const Ints& dims, bool keepdim = false);
Value prod(Value x, const Ints& dims, bool keepdim = false);
Value amax(Value x, const Ints& dims, bool keepdim = false);
Value amin(Value x, const Ints& dims, bool keepdim = false);
Value mean(Value x, const Ints& dims, bool keepdim = false);
Value variance(Value x, const Ints& dims, Scalar correction, bool keepdim = false);
Value any(Value x, const Ints& dims, bool keepdim = false);
Value all(Value x, const Ints& dims, bool keepdim = false);
Value cumsum(Value x, int64_t dim);

// As amax with keepdim, but the peak of no floats is minus infinity, not an Error.
Value peak(Value x, const Ints& dims);

// How many elements go into each result.
SymInt reduced_count(Value x, const Ints& dims);

// The cast that sum, prod and their running forms begin with: without a dtype, integers become int64.
Value accumulating(Value x, std::optional<DType> dtype);

}  // namespace taper
