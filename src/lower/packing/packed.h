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
enum EpilogueArg { kTermsArg = 7, kFactorsArg, kMinArg, kMaxArg, kActivationArg };

// Which format wins where several suit a layer.
enum FormatPriority {
  kSmallWinogradPriority = 10,
  kLargeWinogradPriority,
  kHalfPriority = 20,
  kDepthwisePriority = 30
};

// Each matrix in the last two dimensions. For weights, this is folded at load.
Value pack_matrices(const WeightFormat& format, Value weights);

// Of a taper::dense or taper::conv node.
kernels::WeightShape weight_shape(const Node& layer);

// Runs such a node on weights in this format. `stored` converts them once they are packed.
Arg in_format(const WeightFormat& format, const Node& layer,
              Value (*stored)(const Node& layer, Value packed) = nullptr);

// Likewise for a recurrent layer's steps.
Arg lstm_in_format(const WeightFormat& format, const Node& steps);
Arg gru_in_format(const WeightFormat& format, const Node& steps);
Arg rnn_in_format(const WeightFormat& format, const Node& steps);

}  // namespace taper
