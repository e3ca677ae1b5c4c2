// A decomposition is code, so it can only be shown at work. This finds arguments to show it on.
#pragma once

#include <string>

#include "check/handler_table.h"
#include "graph/catalog.h"

namespace taper {

// The graph that an operator makes of small arguments that it accepts, or nothing if none were found.
std::string example_decomposition(const Catalog& catalog, const HandlerTable& handlers, const Operator& op);

}  // namespace taper
