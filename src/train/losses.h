// The losses that a trainer adds to a model's graph.
#pragma once

#include "graph/value.h"
#include "taper/trainer.h"

namespace taper {

// The loss is total / count. All are zero-dimensional.
struct LossTerms {
  Value total;
  Value count;
  Value correct;  // how many of those counted are classified rightly; undefined for the other losses
};

// `target` is fed to the graph at each run.
LossTerms trace_loss(Values outputs, const NamedTensor& target, const TrainerOptions& options);

}  // namespace taper
