// Asks of a tailored build's list of operators what its runner would ask of itself when it loads a model.
#pragma once

#include <string>

#include "api/model_impl.h"

namespace taper::tailor {

// The error that the build in `folder` would refuse the model with, or nothing. `model` was read with
// `loading`, which has the build's libraries.
std::string shortfall_of_build(const std::string& folder, const Model::Impl& model,
                               const LoadOptions& loading);

}  // namespace taper::tailor
