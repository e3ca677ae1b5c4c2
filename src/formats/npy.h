// NumPy's .npy format.
#pragma once

#include <string_view>

#include "core/platform.h"
#include "taper/tensor.h"

namespace taper {

// The tensor owns its memory; Fortran order shows in its strides. `label` names the file in errors.
// With `in_place` it is read-only, and `bytes` must outlive it.
Tensor read_npy(Bytes bytes, std::string_view label, bool in_place = false);

// Whole, or not at all. NumPy must have the dtype.
void write_npy(const std::string& path, const Tensor& tensor);

}  // namespace taper
