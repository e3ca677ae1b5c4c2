// A model that also gives its intermediate values, for taper.verify and for calibration.
#pragma once

#include <string>
#include <vector>

#include "formats/program.h"
#include "taper/model.h"

namespace taper {

// Its first outputs are the first values of these names outside branches and loops, as each was when its
// node had just run. One that is no real tensor is None.
Model with_probes(const Model& model, const std::vector<std::string>& names);

// The same for these arguments of the model's own nodes, as each node gets them. A null one is None.
Model with_probes(const Model& model, const std::vector<const ExportedArg*>& operands);

}  // namespace taper
