// Predicts the seconds that the busiest rank spends. Only the ratios matter.
#pragma once

#include "shard/seams.h"

namespace taper::shard {

// With no choice, the task runs whole.
double task_seconds(const Outline& outline, const Task& task, const Choice* choice, bool fused,
                    int64_t ranks);

double redistribution_seconds(Value whole, const Placement& from, const Placement& to, int64_t ranks);

}  // namespace taper::shard
