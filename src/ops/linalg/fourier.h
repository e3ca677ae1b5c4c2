// Discrete Fourier transforms along one dimension, not scaled.
#pragma once

#include "ops/elementwise/complex.h"

namespace taper {

extern const Operator kFft;

// With `one_sided`, only the frequencies up to half the length.
Complex fourier_transform(const Complex& z, int64_t dim, bool forward, bool one_sided = false);

// The transform of the Hermitian signal of `length` items whose first half is `z`, which is real.
Value hermitian_transform(const Complex& z, int64_t dim, SymInt length, bool forward);

}  // namespace taper
