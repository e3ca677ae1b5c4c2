// The registry that models are loaded with.
#pragma once

#include "graph/entry.h"

namespace taper {

// The build generates its definition, which lists every entry that src/ defines.
Registry linked_registry();

}  // namespace taper
