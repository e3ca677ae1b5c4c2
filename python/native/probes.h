// A model that also gives its intermediate values, for taper.verify.
#pragma once

#include <string>
#include <vector>

#include "taper/model.h"

namespace taper::python {

// Its first outputs are the first values of these names outside branches and loops, as each was when its
// node had just run. One that is no real tensor is None.
Model with_probes(const Model& model, const std::vector<std::string>& names);

}  // namespace taper::python
