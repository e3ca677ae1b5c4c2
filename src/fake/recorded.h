// Compares results with what PyTorch recorded for them, allowing for its known faults.
#pragma once

#include <string_view>

#include "formats/program.h"
#include "graph/value.h"

namespace taper {

// In kind, dtype, rank and fixed sizes.
bool agrees(Arg value, const ExportedValue& recorded);

// Along a negative dimension, PyTorch records shapes for unique_consecutive that its kernel does not give.
inline bool is_recorded_rightly(std::string_view target) { return target != "aten::unique_consecutive"; }

}  // namespace taper
