// Dynamic int8: linear and recurrent layers whose weights are quantised at load, and activations on the fly.
#include "lower/packing/packed.h"
#include "ops/products/matmul.h"
#include "ops/products/recurrent_steps.h"

namespace taper {
namespace {

// What is computed in each call, such as attention's keys, is no weight, and stays in float32.
bool is_quantizable(Value weights) {
  return weights.node().constant &&
         known((weights.numel() > 0) & (weights.size(-1) <= kernels::kMaxInt8Depth));
}

Arg dense_in_int8(const Node& node) {
  return is_quantizable(node.operand(1)) ? in_format(kernels::kInt8Matrix, node) : Arg();
}

template <auto kInFormat>
Arg steps_in_int8(const Node& node) {
  const bool projects = node.args.size() > 4 && !node.args[4].is_none();
  const bool quantizes = is_quantizable(node.operand(1)) && (!projects || is_quantizable(node.operand(4)));
  return quantizes ? kInFormat(kernels::kInt8Matrix, node) : Arg();
}

}  // namespace

extern constexpr Rewrite kDenseInInt8 = in_int8(kDense, dense_in_int8);
extern constexpr Rewrite kLstmInInt8 = only_if(kHasLstm, in_int8(kLstmSteps, steps_in_int8<lstm_in_format>));
extern constexpr Rewrite kGruInInt8 = only_if(kHasGru, in_int8(kGruSteps, steps_in_int8<gru_in_format>));
extern constexpr Rewrite kRnnInInt8 = only_if(kHasRnn, in_int8(kRnnSteps, steps_in_int8<rnn_in_format>));

}  // namespace taper
