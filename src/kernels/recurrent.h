// The sequential part of a float32 recurrent layer, with PyTorch's gate order.
#pragma once

#include "core/context.h"
#include "core/view.h"

namespace taper::kernels {

// Every tensor is contiguous. The second direction runs from the last step to the first. `state` is the size
// of the hidden state: the projection's where there is one, and otherwise `hidden`.
struct Recurrence {
  View inputs;  // [steps, batch, directions, gates * hidden], with weight_ih and biases applied
  const float* weights = nullptr;  // for each direction, pack_matrix of weight_hh, [gates * hidden, state]
  View initial;                    // [directions, batch, state]
  View out;                        // [steps, batch, directions, state]
};

// `cell` and `final_cell` are [directions, batch, hidden]. `projection` is null, or for each direction
// pack_matrix of weight_hr, [state, hidden].
void lstm_steps(Context& context, const Recurrence& layer, const float* cell, const float* projection,
                float* final_cell);

// The reset gate scales the new gate's third of bias_hh, so that third is not in `inputs` but in
// `new_gate_bias`, [directions, hidden].
void gru_steps(Context& context, const Recurrence& layer, const float* new_gate_bias);

}  // namespace taper::kernels
