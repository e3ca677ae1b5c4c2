// Views that change nothing but what lowering makes of a value.
#pragma once

#include "graph/value.h"

namespace taper {

// `x` itself, but another value for each `occasion`: it is not shared with an equal one, or folded into a
// constant.
Value anew(Value x, Value occasion);

// `x` itself, for a comparison that no rounding error can sway. What it is made of then need not be exact.
Value roughly(Value x);

}  // namespace taper
