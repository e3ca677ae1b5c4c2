// The backward pass of float32 attention, in memory that grows linearly with the length.
#pragma once

#include "kernels/products/attention.h"

namespace taper::kernels {

// The results are contiguous, and each query head has its own for the keys and values that it shares.
struct AttentionGradients {
  View of_out;    // [batch, heads, queries, value_depth], with contiguous rows
  View of_query;  // [batch, queries, heads, depth]
  View of_key;    // [batch, heads, depth, keys]
  View of_value;  // [batch, heads, value_depth, keys]
};

// The mask has contiguous rows.
void attention_gradient(Context& context, const Attention& problem, const AttentionGradients& gradients);

}  // namespace taper::kernels
