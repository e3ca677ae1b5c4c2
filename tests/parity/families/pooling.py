"""Pooling and resizing."""

import torch.nn.functional as F
from torch import nn

from case import case, f32

CASES = [
    case("max", nn.MaxPool2d(3, 2, 1), f32(2, 19, 9, 8)),
    case("max_indices", nn.MaxPool2d(2, ceil_mode=True, return_indices=True), f32(1, 2, 5, 7)),
    case("average", nn.AvgPool2d(3, 2, 1, ceil_mode=True, count_include_pad=False), f32(1, 5, 8, 9)),
    case("adaptive", lambda x: (F.adaptive_avg_pool2d(x, 1), F.adaptive_avg_pool2d(x, 3)), f32(2, 5, 7, 8)),
    case("nearest", nn.Upsample(scale_factor=2), f32(1, 3, 4, 5)),
    case("bilinear", nn.Upsample(size=(7, 4), mode="bilinear"), f32(1, 3, 4, 5)),
]
