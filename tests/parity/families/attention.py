"""Scaled dot-product attention."""

import torch
import torch.nn.functional as F
from torch import nn

from case import Size, case, f16, f32, module

attend = F.scaled_dot_product_attention
Q, KV = f32(2, 4, 9, 16), f32(2, 4, 70, 16)
NO_KEYS_FOR_ROW_0 = torch.ones(9, 70, dtype=torch.bool).tril(-1)

CASES = [
    case("plain", lambda q, k, v: attend(q, k, v), Q, KV, KV),
    case("causal", lambda x: attend(x, x, x, is_causal=True, scale=0.2), f32(1, 2, Size(70, 1, 133), 8)),
    case("masked_row", lambda q, k, v, m: attend(q, k, v, m), Q, KV, KV, NO_KEYS_FOR_ROW_0),
    case("additive_mask", lambda q, k, v, m: attend(q, k, v, m), Q, KV, KV, f32(2, 1, 1, 70)),
    case(
        "half_with_float_mask",
        lambda x, m: attend(x, x, x, m),
        f16(1, 2, 4, 8),
        f32(4, 1, low=-1e9, high=-9e8),
    ),
    case("grouped_queries", lambda q, k: attend(q, k, k, enable_gqa=True), Q, f32(2, 2, 11, 16)),
    case("layer", module(lambda m, x: m.heads(x, x, x), heads=nn.MultiheadAttention(24, 3)), f32(5, 2, 24)),
]
