// Chooses where each value of a lowered graph lies, and which kernel computes it.
#pragma once

#include <memory>
#include <string>

#include "graph/graph.h"
#include "runtime/heap_executor.h"

namespace taper {

// Each kernel that the registry lacks adds a line to `missing`, and leaves the plan unfit to run.
std::unique_ptr<HeapPlan> make_plan(Graph& graph, std::string& missing);

}  // namespace taper
