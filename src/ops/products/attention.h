// Scaled dot-product attention, on tensors of four dimensions: see kernels/products/attention.h.
#pragma once

#include "graph/define.h"

namespace taper {

extern const Operator kAttention, kAttentionInBFloat16;

// Only in lowered graphs: see kernels/products/cached_attention.h.
extern const Operator kCachedAttention, kVisibleKeys;

// Keys or values, repeated for the query heads that share them.
Value for_each_head(Value x, SymInt heads);

// Of [batch, heads, queries, keys].
Value masked_scores(Value scores, std::optional<Value> mask, bool causal);

}  // namespace taper
