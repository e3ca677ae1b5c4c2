// Reverse-mode differentiation of the current tracer's graph.
#pragma once

#include <vector>

#include "graph/value.h"

namespace taper {

// Appends the nodes that compute the gradient of the sum of outputs times cotangents, with respect to each of
// `sources`. An undefined cotangent counts as zero, and a source that is undefined or that no gradient
// reaches gets an undefined gradient. Every operator in between whose gradient the catalog lacks is named in
// one Error.
std::vector<Value> differentiate(Values outputs, Values cotangents, Values sources);

// Adds to a gradient. Either may be undefined, which counts as zero.
void accumulate(Value& total, Value term);

}  // namespace taper
