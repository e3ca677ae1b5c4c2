// Conversions between float and the bits of the 8-bit floats. They round, saturate and overflow as PyTorch's
// do.
#pragma once

#include <cstdint>

#include "taper/dtype.h"

namespace taper {

float from_float8(uint8_t bits, DType dtype);
uint8_t to_float8(float value, DType dtype);

}  // namespace taper
