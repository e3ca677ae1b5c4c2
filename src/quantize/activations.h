// Keeps a convolutional net's activations in 8 bits, on grids that calibration chose.
#pragma once

#include "edit/graph_editor.h"
#include "quantize/trials.h"

namespace taper::quant {

// For each layer, whether it is a convolution that gains by a calibrated input.
std::vector<bool> calibratable_layers(const Program& program, std::span<const Layer> layers);

struct CalibratedLayer {
  const Layer* layer;
  const Histogram* inputs;
};

// Rounds these layers' inputs, and the same values for their other users where that leaves no need for
// floats.
void round_activations(GraphEditor& editor, const Model::Impl& model,
                       std::span<const CalibratedLayer> layers);

}  // namespace taper::quant
