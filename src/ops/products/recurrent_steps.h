// The sequential part of a recurrent layer. The shapes are those of kernels::Recurrence, and the weights are
// [directions, gates * hidden, state].
#pragma once

#include <array>
#include <optional>

#include "graph/implement.h"
#include "kernels/products/recurrent.h"

namespace taper {

// The primitives of each kind of layer serve no other operator, so they follow it in the allow-list.
inline constexpr bool kHasLstm = allows(kAllowList, "aten::lstm.input");
inline constexpr bool kHasGru = allows(kAllowList, "aten::gru.input");
inline constexpr bool kHasRnn =
    allows(kAllowList, "aten::rnn_tanh.input") || allows(kAllowList, "aten::rnn_relu.input");

template <class AnyEntry>
constexpr AnyEntry only_if(bool selected, const AnyEntry& entry) {
  return selected ? entry : AnyEntry();
}

extern const Operator kLstmSteps, kGruSteps, kRnnSteps;
extern const Rewrite kPackLstm, kPackGru, kPackRnn;

// The rest serves each way of packing the weights.

// The same node for `packed`, which takes its matrices as `pack` gives them.
Arg with_packed_matrices(const Node& node, const Operator& packed, Value (*pack)(Value));

std::array<TensorType, 2> packed_lstm_type(Value inputs, Value packed, Value initial, Value cell,
                                           std::optional<Value> projection);
TensorType packed_gru_type(Value inputs, Value packed, Value initial, Value new_gate_bias);
TensorType packed_rnn_type(Value inputs, Value packed, Value initial, bool relu);

template <const kernels::MatrixFormat& kFormat>
void packed_lstm_kernel(Context& context, Dense inputs, Dense packed, Dense initial, Dense cell,
                        std::optional<Dense> projection, Dense out, Dense final_cell) {
  kernels::lstm_steps(context, {inputs, packed.as<float>(), initial, out, &kFormat}, cell.as<float>(),
                      elements_of<float>(projection), final_cell.as<float>());
}

template <const kernels::MatrixFormat& kFormat>
void packed_gru_kernel(Context& context, Dense inputs, Dense packed, Dense initial, Dense new_gate_bias,
                       Dense out) {
  kernels::gru_steps(context, {inputs, packed.as<float>(), initial, out, &kFormat},
                     new_gate_bias.as<float>());
}

template <const kernels::MatrixFormat& kFormat>
void packed_rnn_kernel(Context& context, Dense inputs, Dense packed, Dense initial, bool relu, Dense out) {
  kernels::rnn_steps(context, {inputs, packed.as<float>(), initial, out, &kFormat}, relu);
}

}  // namespace taper
