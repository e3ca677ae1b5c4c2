// Chooses the seams to cut.
#pragma once

#include <span>
#include <vector>

#include "shard/localize.h"

namespace taper::shard {

// The tasks that use a pinned value follow its pin, and so does the whole seam of a pinned input. The cost
// model decides the rest.
Assignment choose(const Outline& outline, const Seams& seams, std::span<const Pin> pins, int64_t ranks);

// The placements that the computation takes a weight or an input in, each once.
std::vector<Placement> placements_in_use(const Outline& outline, const Seams& seams,
                                         const Assignment& assignment, ValueId source);

}  // namespace taper::shard
