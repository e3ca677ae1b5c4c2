// The losses that a trainer adds to a model's graph.
#pragma once

#include <functional>

#include "graph/value.h"
#include "taper/trainer.h"

namespace taper {

// The loss is total / count. All are zero-dimensional.
struct LossTerms {
  Value total;
  Value count;
  Value answers;  // how many are classified
  Value correct;  // and how many rightly; both are undefined for the other losses
};

// Brings a target of this type into the graph.
using TargetSource = std::function<Value(const TensorType& type)>;

LossTerms trace_loss(Values outputs, const TargetSource& target, const TrainerOptions& options);

}  // namespace taper
