// The sequential part of a recurrent layer. The shapes are those of kernels::Recurrence, and the weights are
// [directions, gates * hidden, state].
#pragma once

#include "graph/define.h"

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

// For any of the three, with packed weights too.
SymInt recurrent_flops(const Node& node);

}  // namespace taper
