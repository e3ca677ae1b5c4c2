// Attention that reads its keys and values where they lie, at their own dtype, and only those that count.
#pragma once

#include "core/context.h"
#include "core/view.h"

namespace taper::kernels {

// As in Attention, but keys and values may be float32, float16 or bfloat16, and the mask has contiguous rows.
// No depth is zero.
struct CachedAttention {
  View query;
  View key;
  View value;
  const View* mask = nullptr;
  float scale = 1;

  // [batch, heads, queries, 2], as find_visible_keys writes it but with any other strides. Without it every
  // key is read, so that one that is hidden and not finite spoils the result, as in PyTorch.
  const View* visible = nullptr;
  bool is_plain_softmax = false;  // a query that sees no key then gives NaNs
};

void cached_attention(Context& context, const CachedAttention& problem, const View& out);

// For each row of a mask of four dimensions, the first key that it shows and the end of the last. An additive
// mask hides a key by lying `gap` below its row's greatest.
void find_visible_keys(Context& context, const View& mask, float gap, const View& out);

}  // namespace taper::kernels
