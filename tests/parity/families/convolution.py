"""Convolutions."""

from torch import nn

from case import case, f32

CASES = [
    case("3x3", nn.Conv2d(19, 35, 3, padding=1), f32(2, 19, 13, 11)),
    case("stem", nn.Conv2d(3, 16, 7, stride=2, padding=3, bias=False), f32(1, 3, 33, 30)),
    case("pointwise", nn.Conv2d(20, 9, 1, stride=2), f32(2, 20, 7, 7)),
    case("depthwise", nn.Conv2d(21, 21, 3, padding=1, groups=21), f32(1, 21, 9, 10)),
    case("grouped_dilated", nn.Conv2d(6, 9, (3, 2), dilation=2, groups=3), f32(2, 6, 10, 9)),
    case("same_even_kernel", nn.Conv2d(2, 3, 4, padding="same"), f32(1, 2, 6, 7)),
    case("1d_unbatched", nn.Conv1d(5, 7, 4, stride=3, padding=2), f32(5, 29)),
    case("3d", nn.Conv3d(2, 3, 2), f32(1, 2, 4, 5, 3)),
    case("transposed", nn.ConvTranspose2d(4, 6, 3, stride=2, padding=1, output_padding=1), f32(2, 4, 5, 4)),
]
