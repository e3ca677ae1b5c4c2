"""Sizes that change from call to call, with their ranges and guards."""

import torch
from torch import nn

from case import Size, case, f32

BATCH = Size(3, 1, 8)
BOUNDED = Size(5, 4, 9, name="bounded", min=4, max=9)

CASES = [
    case("flatten", lambda x: x.flatten(1).sum(1) / x.shape[2], f32(BATCH, 2, Size(4, 7, 2))),
    case("arange", lambda x: x + torch.arange(x.shape[0]), f32(BATCH)),
    case("size_arithmetic", lambda x: torch.cat([x, x])[1:].reshape(1, -1), f32(Size(4, 2, 9), 3)),
    case("image_size", nn.Conv2d(2, 3, 3, stride=2), f32(BATCH, 2, Size(9, 12, 7), Size(8, 7, 15))),
    case("squeeze_batch_of_one", lambda x: x.squeeze() * 2, f32(BATCH, 1, 4)),
    case("range", lambda x: x * 2, f32(BOUNDED), refuse=[(f32(3),), (f32(10),)]),
    case("equal_sizes", lambda x, y: x @ y, f32(2, BOUNDED), f32(BOUNDED), refuse=[(f32(2, 5), f32(6))]),
    case("fixed_size", lambda x: x + 1, f32(BATCH, 4), refuse=[(f32(3, 5),)]),
    case("even_guard", lambda x: x + 1 if x.shape[0] % 2 == 0 else x, f32(Size(4, 10)), refuse=[(f32(5),)]),
]
