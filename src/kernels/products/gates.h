// One step of one sequence through a recurrent layer's gates.
#pragma once

#include <cstdint>

#include "kernels/simd_level.h"

namespace taper::kernels {

// These may read, and write, up to a vector past the end of each array. Gates are `hidden` apart.

// Updates `cell`, and writes the output to `state`.
using LstmGateFunction = void(const float* gates, int64_t hidden, float* cell, float* state);
TAPER_SIMD_ROUTINE(LstmGateFunction, lstm_gates);

// The same, and writes just `hidden` of each array that kernels::Unrolling needs.
struct LstmSlopes {
  float* gates;
  float* kept;
  float* cell;
};
using LstmSlopeFunction = void(const float* gates, int64_t hidden, float* cell, float* state,
                               const LstmSlopes& slopes);
TAPER_SIMD_ROUTINE(LstmSlopeFunction, lstm_gates_with_slopes);

// Updates `state`, whose product with weight_hh is `recurrent`.
using GruGateFunction = void(const float* inputs, const float* recurrent, const float* new_gate_bias,
                             int64_t hidden, float* state);
TAPER_SIMD_ROUTINE(GruGateFunction, gru_gates);

// Writes the tanh or the ReLU of `sums` to `state`.
using RnnGateFunction = void(const float* sums, int64_t hidden, bool relu, float* state);
TAPER_SIMD_ROUTINE(RnnGateFunction, rnn_gate);

}  // namespace taper::kernels
