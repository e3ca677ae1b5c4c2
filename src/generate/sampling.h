// Chooses the next id from its logits.
#pragma once

#include <cstdint>

#include "taper/generation.h"

namespace taper {

// `logits` is contiguous, and its last row counts. `position` is where the id will stand.
int64_t choose_id(const Tensor& logits, const GenerateOptions& options, int64_t position);

}  // namespace taper
