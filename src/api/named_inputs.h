// Matches inputs that are given by name to a model's ports.
#pragma once

#include <span>
#include <vector>

#include "signature/signature.h"

namespace taper {

// A number that the export fixed may be among them, but only with that value.
std::vector<Tensor> inputs_in_order(const Program& program, const Signature& signature,
                                    std::span<const NamedTensor> inputs);

}  // namespace taper
