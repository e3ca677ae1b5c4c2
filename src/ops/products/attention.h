// Scaled dot-product attention, on tensors of four dimensions: see kernels/products/attention.h.
#pragma once

#include "graph/entry.h"

namespace taper {

extern const Operator kAttention, kAttentionInBFloat16;

// Only in lowered graphs: see kernels/products/cached_attention.h.
extern const Operator kCachedAttention, kVisibleKeys;

}  // namespace taper
