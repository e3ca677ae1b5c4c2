// Inverses, for the operators that build on them.
#pragma once

#include <array>

#include "graph/value.h"

namespace taper {

// LAPACK's `info`: where a row is first true, counting from 1, or else zero.
Value first_failure(Value failed);

// The inverses in a's dtype, and the first zero pivot of each.
std::array<Value, 2> inverse_with_info(Value a, bool check_errors);

// A singular matrix is an Error.
Value inverse(Value a);

}  // namespace taper
