// What `taper quantize` allows a layer to do to its activations. To PyTorch each is an alias of the weight.
#pragma once

#include "graph/entry.h"

namespace taper {

extern const Operator kWithInt8Rows;    // round them to 8 bits, with a scale for each row
extern const Operator kWithInt8Groups;  // the same with a scale for each 32 of a row
extern const Operator kWithBFloat16;

}  // namespace taper
