// Turns the -i arguments of a command into a model's inputs.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "taper/model.h"

namespace taper::cli {

// An argument is FILE.safetensors, NAME=FILE.npy, NAME=NUMBER, or FILE.npy where the model has one input.
// None at all means the archive's sample inputs. Whether they fit the model is for Session::run_named to say.
std::vector<NamedTensor> gather_inputs(const Model& model, std::span<const std::string> arguments);

}  // namespace taper::cli
