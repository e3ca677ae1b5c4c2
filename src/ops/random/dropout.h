// Dropout, for the layers that have it inside.
#pragma once

#include "graph/entry.h"

namespace taper {

// `x` itself unless it is training with a probability above 0.
Value dropout(Value x, double probability, bool train);

}  // namespace taper
