// Distances between vectors.
#pragma once

#include "graph/value.h"

namespace taper {

// Along the last dimension, with `eps` added to each difference.
Value pairwise_distance(Value a, Value b, double order, double eps, bool keepdim);

}  // namespace taper
