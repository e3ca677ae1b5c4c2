// A tensor's place in a block of bytes, as a file claims it.
#pragma once

#include <cstdint>

#include "core/sizes/dims.h"
#include "formats/blob.h"
#include "taper/tensor.h"

namespace taper {

struct StoredTensor {
  // Sets the strides of a dense tensor in C order, or in Fortran order, and returns its size in bytes.
  int64_t lay_out_densely(bool fortran_order = false);

  // Checks the claim. The result shares `storage`, unless `copy` is set, the elements are not aligned, or a
  // bool is neither 0 nor 1.
  Tensor load(const Blob& storage, bool copy) const;

  DType dtype = DType::kFloat32;
  int64_t offset = 0;  // in elements
  Ints sizes;
  Ints strides;
};

}  // namespace taper
