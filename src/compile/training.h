// The two programs of `taper compile --train`, which keep the trained weights as their state.
#pragma once

#include "compile/compile.h"

namespace taper::compile {

// Adds the model on those weights, and then the step. `evaluated` is the job's eval model, if it has one.
void add_training_programs(const Request& request, Model trained, std::optional<Model> evaluated,
                           std::deque<CompiledProgram>& programs);

}  // namespace taper::compile
