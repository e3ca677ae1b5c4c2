// What the losses share.
#pragma once

#include "graph/value.h"

namespace taper {

// ATen's `reduction` argument.
enum LossReduction : int64_t { kEachLoss, kMeanLoss, kTotalLoss };

Value reduce_losses(Value losses, int64_t reduction);

}  // namespace taper
