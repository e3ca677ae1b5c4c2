// Brings a target or a cotangent into a graph. Its shape must be that of a result, which is known only as the
// graph runs.
#pragma once

#include <string>

#include "graph/value.h"
#include "taper/tensor.h"

namespace taper {

// What `slot` holds at each run. It may have another dtype, and more or fewer dimensions of size 1. The slot
// must outlive the plan.
Value fed_from(const NamedTensor& slot, const TensorType& type);

// Contiguous. A number that an integer dtype cannot hold exactly is an Error.
Tensor converted_to(DType dtype, const NamedTensor& named);

}  // namespace taper
