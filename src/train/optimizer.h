// The optimisers, as nodes of a step's graph. They follow torch.optim.SGD and torch.optim.AdamW.
#pragma once

#include <array>
#include <span>

#include "graph/value.h"
#include "train/state.h"

namespace taper {

// The numbers that change from step to step. The graph reads them from a float64 vector.
using StepNumbers = std::array<double, 3>;

// `step` counts from 1.
double learning_rate_at(const TrainerOptions& options, int64_t step);
StepNumbers step_numbers(const TrainerOptions& options, int64_t step);

// The same as nodes. In place of a count, it advances AdamW's two `corrections`, 1 - beta^step, which begin
// as 0.
Value step_numbers(const TrainerOptions& options, Value learning_rate, std::span<Value, 2> corrections);

Value is_finite_number(Value x);

// Scales the gradients down to the limit on their norm, if there is one, and returns a bool that says whether
// they are all finite. Undefined ones are skipped.
Value clip_gradients(std::span<Value> gradients, double max_norm);

// Replaces a weight's values in `state`, which has one for each of TrainingState::tensors, by those after the
// step. Where the bool `proceed` is false, they stay the same.
void update_weight(const LiveWeight& weight, Value gradient, Value numbers, Value proceed,
                   const TrainerOptions& options, std::span<Value> state);

}  // namespace taper
