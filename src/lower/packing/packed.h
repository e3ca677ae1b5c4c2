// The two operators that every weight format shares: one packs, and one multiplies.
#pragma once

#include "graph/rules.h"
#include "kernels/products/weight_format.h"

namespace taper {

using kernels::WeightFormat;

extern const Operator kPackedProduct;

inline constexpr int kFormatArg = 4;
inline constexpr int kGeometryArg = 5;

// Its epilogue, which fusions fill: see kernels::Epilogue. `kFactorsArg` has a bit for each term that
// multiplies, and the activation is a Loop.
// The last three are kernels::ByteEnds, where a coding is two floats.
enum EpilogueArg {
  kTermsArg = 7,
  kFactorsArg,
  kMinArg,
  kMaxArg,
  kActivationArg,
  kByteAddendArg,
  kAddendCodingArg,
  kResultCodingArg
};

// Which format wins where several suit a layer.
enum FormatPriority {
  kTapwisePriority = 2,
  kHalfPriority = 5,
  kBFloat16Priority,
  kStoredRowsPriority,
  kSmallWinogradPriority = 10,
  kLargeWinogradPriority,
  kBFloat16OrWinogradPriority,
  kDepthwisePriority = 30  // and the next seven
};

// Each matrix in the last two dimensions. For weights, this is folded at load.
Value pack_matrices(const WeightFormat& format, Value weights);

// Of a taper::dense or taper::conv node.
kernels::WeightShape weight_shape(const Node& layer);

// Whether a taper::dense node should read its weights where they lie. Where calls often have only a few rows,
// packing would make the start slow and no call faster.
bool suits_stored_rows(const Node& layer);

bool suits_winograd(const Node& conv);

// Runs such a node on weights in this format. `stored` converts them once they are packed.
Arg in_format(const WeightFormat& format, const Node& layer,
              Value (*stored)(const Node& layer, Value packed) = nullptr);

// Its two halves. `x` takes the place of the node's first operand.
Value pack_layer(const WeightFormat& format, const Node& layer);
Value multiply_packed(const WeightFormat& format, const Node& layer, Value x, Value packed, Value plain = {});

// Likewise for a recurrent layer's steps, with their matrices packed.
Arg lstm_in_format(const WeightFormat& format, const Node& steps, Value packed, Value projection);
Arg gru_in_format(const WeightFormat& format, const Node& steps, Value packed, Value projection);
Arg rnn_in_format(const WeightFormat& format, const Node& steps, Value packed, Value projection);

// An LSTM's, or undefined.
inline Value projection_of(const Node& steps) { return steps.args.size() > 4 ? steps.operand(4) : Value(); }

}  // namespace taper
