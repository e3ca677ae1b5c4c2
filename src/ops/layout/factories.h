// Tensors made from sizes alone.
#pragma once

#include "graph/entry.h"

namespace taper {

extern const Operator kIota;

// int64 [0, 1, ..., count - 1]
Value iota(SymInt count);

Value full(const Shape& shape, Scalar fill, DType dtype);
inline Value full_like(Value x, Scalar fill) { return full(x.shape(), fill, x.dtype()); }

// The identities of max and of min.
Scalar lowest_of(DType dtype);
Scalar highest_of(DType dtype);

}  // namespace taper
