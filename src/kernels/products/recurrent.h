// The sequential part of a recurrent layer, with PyTorch's gate order.
#pragma once

#include "core/context.h"
#include "core/view.h"
#include "kernels/products/gates.h"
#include "kernels/products/weight_format.h"

namespace taper::kernels {

// In float32. Every tensor is contiguous. The second direction runs from the last step to the first. `state`
// is the size of the hidden state: the projection's where there is one, and otherwise `hidden`.
struct Recurrence {
  View inputs;  // [steps, batch, directions, gates * hidden], with weight_ih and biases applied
  const float* weights = nullptr;  // for each direction, packed weight_hh, [gates * hidden, state]
  View initial;                    // [directions, batch, state]
  View out;                        // [steps, batch, directions, state]
  const WeightFormat* format = &kFloatMatrix;
};

// `cell` and `final_cell` are [directions, batch, hidden]. `projection` is null, or for each direction
// packed weight_hr, [state, hidden].
void lstm_steps(Context& context, const Recurrence& layer, const float* cell, const float* projection,
                float* final_cell);

// The same without a projection, for training. The slopes are those of all steps.
void lstm_steps_with_slopes(Context& context, const Recurrence& layer, const float* cell, float* final_cell,
                            const LstmSlopes& slopes);

// The reset gate scales the new gate's third of bias_hh, so that third is not in `inputs` but in
// `new_gate_bias`, [directions, hidden].
void gru_steps(Context& context, const Recurrence& layer, const float* new_gate_bias);

// The plain layer, with tanh or ReLU.
void rnn_steps(Context& context, const Recurrence& layer, bool relu);

// The same in float64, with the matrices as they are: [directions, columns, depth].
struct PlainRecurrence {
  View inputs;
  View weights;
  View initial;
  View out;
};

void plain_lstm_steps(Context& context, const PlainRecurrence& layer, const View& cell,
                      const View* projection, const View& final_cell);
void plain_gru_steps(Context& context, const PlainRecurrence& layer, const double* new_gate_bias);
void plain_rnn_steps(Context& context, const PlainRecurrence& layer, bool relu);

}  // namespace taper::kernels
