// Once a model is traced, split_complex turns each complex value into two real ones, so no kernel knows them
// and a model without them links none of this.
#pragma once

#include "graph/entry.h"

namespace taper {

// The views between a complex tensor and its pairs, [..., 2], and the conjugate, which PyTorch keeps as a
// view.
extern const Operator kAsPairs, kAsComplex, kConjugate;

// A Python complex number.
extern const Operator kComplexNumber;

struct Complex {
  Value real;
  Value imag;
};

// A real tensor has zeros as its imaginary part.
Complex parts_of(Value x);
Value joined(const Complex& z);

// [..., 2]
Value as_pairs(const Complex& z);

// Real tensors pass through.
Value conjugate(Value x);

}  // namespace taper
