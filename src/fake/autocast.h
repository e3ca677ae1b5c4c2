// The casts that PyTorch makes under `with torch.autocast(...)`, which an exported graph leaves unsaid.
#pragma once

#include <span>

#include "fake/resolve.h"

namespace taper {

// Casts the arguments of the fake pass's current node.
void apply_autocast(const Resolution& resolution, std::span<Arg> args);

}  // namespace taper
