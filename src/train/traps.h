// What would spoil a result without a word.
#pragma once

#include "train/step_model.h"

namespace taper {

// `model`, for training, may have more than `other`, such as an auxiliary head.
void require_same_module(const TrainingState& state, const Model::Impl& model, const Model::Impl& other);

// Once a step has been traced.
std::vector<std::string> warnings_of(const TrainingSetup& setup);

}  // namespace taper
