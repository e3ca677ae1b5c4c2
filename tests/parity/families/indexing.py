"""Reads and writes at indices that are data."""

import torch
from torch import nn

from case import case, f16, f32, i32, i64, mask

CASES = [
    case("embedding", nn.Embedding(10, 7), i64(2, 5, high=10), refuse=[(i64(2, 5, low=10, high=11),)]),
    case("negative", lambda x, i: x[i], f32(5, 3), i64(7, low=-5, high=5)),
    case("out_of_range", lambda x, i: x[i], f32(5), i64(2, high=5), refuse=[(f32(5), torch.tensor([0, -6]))]),
    case("separated", lambda x, i, j: x[i, :, j], f32(4, 3, 5), i64(2, 1, high=4), i64(6, high=5)),
    case("index_select", lambda x, i: x.index_select(1, i), f16(3, 6, 2), i32(4, high=6)),
    case("gather", lambda x, i: x.gather(1, i), f32(4, 6), i64(3, 9, high=6)),
    case("scatter_add", lambda x, i, v: x.scatter_add(0, i, v), f32(3, 4), i64(6, 4, high=3), f32(6, 4)),
    case("accumulate", lambda x, i, v: x.index_put((i,), v, True), f32(3), i64(9, high=3), f32(9)),
    case("masked_fill", lambda x, m: x.masked_fill(m, -torch.inf), f32(3, 4), mask(4)),
]
