// What the kinds of normalisation share.
#pragma once

#include <optional>

#include "graph/value.h"

namespace taper {

Value scale_and_shift(Value x, std::optional<Value> weight, std::optional<Value> bias);

// A vector in the compute type of `x`, laid along its channels.
std::optional<Value> per_channel(std::optional<Value> vector, Value x);

// To a mean of 0 and a variance of 1 within each example's groups of channels.
Value normalize_groups(Value x, SymInt groups, double epsilon);

}  // namespace taper
