// From the fake pass's graph to a Plan.
#pragma once

#include <memory>

#include "lower/constants.h"
#include "runtime/heap_executor.h"

namespace taper {

// Lowers the current tracer's graph. Kernels that the registry lacks are all named in one Error. The plan
// can run once `constants` has supplied it.
std::unique_ptr<HeapPlan> lower(Constants& constants);

// Those of the lowering that this thread is in, for a rewrite that lowers a graph of its own.
Constants& current_constants();

}  // namespace taper
