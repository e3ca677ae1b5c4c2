// A few readable lines about a model's output.
#pragma once

#include "taper/model.h"

namespace taper::cli {

// Prints the dtype, the shape, statistics and the first values.
void print_summary(const Port& port, const Tensor& output);

}  // namespace taper::cli
