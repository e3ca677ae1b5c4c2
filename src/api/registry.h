// The registry that models are loaded with.
#pragma once

#include "check/handler.h"
#include "graph/entry.h"

namespace taper {

// The build generates its definition, which lists every entry that src/ defines outside src/grad/.
Registry linked_registry();

// Likewise for src/grad/: the gradient rules, and the operators that only they use. It is empty in a build
// that cannot train.
Registry linked_gradients();

}  // namespace taper
