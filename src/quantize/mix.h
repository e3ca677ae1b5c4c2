// Chooses a rung of each layer's ladder.
#pragma once

#include <functional>

#include "quantize/forms.h"

namespace taper::quant {

using Mix = std::vector<size_t>;

// The narrowest rungs, but for the layers that suffer far more than layers usually do at that width.
Mix default_mix(std::span<const Ladder> ladders, Width width);

struct MixSearch {
  double max_error;
  bool measures_each_layer;  // affordable for small models
  std::function<double(const Mix&)> error_of;
  const ShowProgress& progress;
};

// Widens the layers that gain most for their bytes, until the measured error is low enough.
Mix smallest_mix(std::span<const Ladder> ladders, const MixSearch& search);

}  // namespace taper::quant
