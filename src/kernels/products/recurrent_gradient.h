// The sequential parts of an LSTM's or a GRU's gradient. T is float or double, and every tensor is
// contiguous. One for all steps is [directions, steps, batch, width], and the second direction runs from the
// last step to the first. One for a single step is [directions, batch, width].
#pragma once

#include "core/context.h"
#include "core/view.h"

namespace taper::kernels {

// out = kept * (the step before's out, or `initial`) + added
template <class T>
void running_cells(const View& kept, const View& added, const View& initial, const View& out);

// "Memory" is what passes from step to step without the weights: an LSTM's cell, or a GRU's state.
struct Unrolling {
  View of_outputs;
  View of_final_memory;
  View weights;             // [directions, gates * hidden, state]
  View slopes;              // of the memory in each gate, but of an LSTM's output in its output gate
  View kept;                // the slope of the memory in the step before's
  const View* cell_slopes;  // of an LSTM's output in its cell; null for a GRU
  const View* projection;   // [directions, state, hidden], or null

  // The results.
  View of_gates;    // as the layer's inputs: [steps, batch, directions, gates * hidden]
  View of_states;   // with all that later steps add
  View of_initial;  // of the state, by way of the weights
  View of_memory;   // before the first step
};

template <class T>
void unroll_gradient(Context& context, const Unrolling& layer);

}  // namespace taper::kernels
