// Inputs that move together let one weight's rounding make up for another's. This tells how, for a layer
// whose inputs' second moments are those between channels times those between a filter's taps.
#pragma once

#include <vector>

#include "quantize/layers.h"
#include "quantize/statistics.h"

namespace taper::quant {

// Errors e cost the sum of d[i] * (e[i] + A[i] . e)^2, where A[i] has only the earlier ones. These are those
// A. Either is empty where nothing is known.
struct Feedback {
  // Sample inputs are often noise, so they are trusted less than calibration.
  Feedback(const Layer& layer, const ChannelSums& seen, bool is_calibrated);

  std::vector<float> of_taps;      // [taps, taps]
  std::vector<float> of_channels;  // [groups * channels, kBlock], from the start of a channel's block
};

}  // namespace taper::quant
