// The registry that models are loaded with.
#pragma once

#include <algorithm>
#include <vector>

#include "check/handler.h"
#include "graph/entry.h"

namespace taper {

// The build generates its definition, which lists every entry that src/ defines outside src/grad/.
Registry linked_registry();

// Likewise for src/grad/: the gradient rules, and the operators that only they use. It is empty in a build
// that cannot train.
Registry linked_gradients();

// The gradients' entries come first, since some take the place of plain operators.
inline std::vector<const Entry*> with_gradients(Registry plain) {
  std::vector<const Entry*> both(linked_gradients().size() + plain.size());
  std::ranges::copy(plain, std::ranges::copy(linked_gradients(), both.begin()).out);
  return both;
}

}  // namespace taper
