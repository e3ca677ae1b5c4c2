// float32 scaled dot-product attention, in memory that grows linearly with the length.
#pragma once

#include "core/context.h"
#include "core/view.h"

namespace taper::kernels {

// query, key and value have contiguous rows, and any other strides.
struct Attention {
  View query;                  // [batch, heads, queries, depth]
  View key;                    // [batch, key_heads, keys, depth]; head h uses h / (heads / key_heads)
  View value;                  // [batch, key_heads, keys, value_depth]
  const View* mask = nullptr;  // [batch, heads, queries, keys], any strides: bool keeps, float32 is added
  bool causal = false;         // query i sees the keys up to i
  float scale = 1;
};

// `out` is contiguous [batch, queries, heads, value_depth]. A query that sees no key gives zeros.
void attention(Context& context, const Attention& problem, const View& out);

// The same, but where the CPU multiplies bfloat16 faster, the operands of both products are rounded to it.
void attention_in_bfloat16(Context& context, const Attention& problem, const View& out);

}  // namespace taper::kernels
