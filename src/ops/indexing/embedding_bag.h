// Pooling over bags of a table's rows.
#pragma once

#include "graph/value.h"

namespace taper {

// The sum or the maximum of the rows that each segment of `indices` names, or zeros if it is empty. Both
// vectors are int64.
Value pool_bags(Value table, Value indices, Value offsets, bool maximum);

}  // namespace taper
