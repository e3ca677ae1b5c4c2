"""Normalisation layers."""

import torch.nn.functional as F
from torch import nn

from case import case, f32

CASES = [
    case("layer", nn.LayerNorm(37), f32(2, 5, 37)),
    case("layer_two_dims", nn.LayerNorm((3, 8), elementwise_affine=False), f32(4, 3, 8, low=20, high=22)),
    case("rms", nn.RMSNorm(20), f32(3, 20)),
    case("batch", nn.BatchNorm1d(6), f32(4, 6, 5)),
    case(
        "batch_after_conv", nn.Sequential(nn.Conv2d(3, 5, 3), nn.BatchNorm2d(5), nn.ReLU()), f32(2, 3, 6, 6)
    ),
    case("group", nn.GroupNorm(2, 6), f32(2, 6, 3, 5)),
    case("unit_length", lambda x: F.normalize(x), f32(3, 17)),
]
