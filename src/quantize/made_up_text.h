// A stand-in for calibration inputs, for a model that generates tokens.
#pragma once

#include <optional>

#include "quantize/layers.h"
#include "quantize/quantize.h"

namespace taper::quant {

// Such a model is exported with a token or two, which say little about its layers: random ones say nearly as
// much as real text. This is `sample` with a few hundred. Nothing if the model takes no tokens of dynamic
// count.
std::optional<Sample> with_made_up_text(const Model& model, std::span<const Layer> layers, Sample sample);

}  // namespace taper::quant
