// A call's intermediate values.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "taper/session.h"

namespace taper::inspect {

// The results of the nodes and modules whose names match a shell pattern, in the order in which they are
// made. A module that gives several has them as "module/node". Neither the session nor the inputs change.
std::vector<NamedTensor> dump(const Session& session, std::span<const Tensor> inputs,
                              std::span<const std::string> patterns);

}  // namespace taper::inspect
