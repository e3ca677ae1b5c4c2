// Padding in any of PyTorch's modes.
#pragma once

#include "graph/value.h"

namespace taper {

// As torch.nn.functional.pad.
Value pad_in_mode(Value x, std::span<const SymInt> amounts, std::string_view mode,
                  std::optional<Scalar> fill);

}  // namespace taper
