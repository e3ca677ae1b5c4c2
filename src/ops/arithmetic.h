// Division that rounds down, as Python's does.
#pragma once

#include "graph/value.h"

namespace taper {

Value floor_div(Value a, Value b);
Value remainder(Value a, Value b);

}  // namespace taper
