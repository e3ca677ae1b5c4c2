// Puts narrow buffers in a weight's place, with the nodes that make the weight of them again.
#pragma once

#include "edit/graph_editor.h"
#include "quantize/forms.h"

namespace taper::quant {

// Returns the new buffers.
std::vector<NamedTensor> replace_weight(GraphEditor& editor, const Program& program, const Layer& layer,
                                        Form form, const Encoded& encoded);

}  // namespace taper::quant
