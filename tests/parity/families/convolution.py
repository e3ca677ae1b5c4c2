"""Convolutions."""

import torch.nn.functional as F
from torch import nn

from case import Size, case, f32

CASES = [
    case("3x3", nn.Conv2d(19, 35, 3, padding=1), f32(2, 19, 13, 11)),
    case("stem", nn.Conv2d(3, 16, 7, stride=2, padding=3, bias=False), f32(1, 3, 33, 30)),
    case("pointwise", nn.Conv2d(20, 9, 1, stride=2), f32(2, 20, 7, 7)),
    case("depthwise", nn.Conv2d(21, 21, 3, padding=1, groups=21), f32(1, 21, 9, 10)),
    case("grouped_dilated", nn.Conv2d(6, 9, (3, 2), dilation=2, groups=3), f32(2, 6, 10, 9)),
    case("same_even_kernel", nn.Conv2d(2, 3, 4, padding="same"), f32(1, 2, 6, 7)),
    case("1d_unbatched", nn.Conv1d(5, 7, 4, stride=3, padding=2), f32(5, 29)),
    case("3d", nn.Conv3d(2, 3, 2), f32(1, 2, 4, 5, 3)),
    case("3d_by_winograd", nn.Conv3d(16, 16, 3, padding=1), f32(Size(2, 3), 16, 3, 10, 11), slack=10),
    case(
        "3d_grouped",
        nn.Conv3d(4, 6, (3, 2, 3), (2, 1, 2), (3, 0, 1), (2, 1, 1), 2),
        f32(2, 4, Size(7, 4), 5, 6),
    ),
    case("3d_depthwise", nn.Conv3d(5, 5, 3, (2, 1, 1), 1, groups=5), f32(2, 5, 6, 4, 5)),
    case("3d_thinner_than_its_filter", nn.Conv3d(3, 4, (5, 3, 3), padding=(2, 1, 1)), f32(1, 3, 2, 4, 4)),
    case("mostly_padding", nn.Conv2d(64, 9, 3, padding=6, dilation=6), f32(2, 64, 9, 5)),
    case(
        "transposed_with_empty_phases",
        nn.ConvTranspose2d(4, 6, (2, 5), (3, 4), (0, 7), (2, 1), groups=2, dilation=(1, 2)),
        f32(2, 4, Size(5, 2), 6),
    ),
    case("transposed_by_a_long_stride", nn.ConvTranspose2d(2, 3, 11, 9), f32(1, 2, 3, 2)),
    case("transposed", nn.ConvTranspose2d(4, 6, 3, stride=2, padding=1, output_padding=1), f32(2, 4, 5, 4)),
    case(
        "transposed_in_phases",
        nn.ConvTranspose2d(4, 6, (4, 3), (2, 1), (3, 1), (1, 0), groups=2, dilation=(1, 2)),
        f32(2, 4, Size(5, 8), 4),
    ),
    case(
        "transposed_1d_3d",
        lambda x, w, b: (
            F.conv_transpose1d(x[0, :, 0, 0], w[:, :, 0, 0], b, 3, dilation=2),
            F.conv_transpose3d(x, w, b, 2),
        ),
        f32(2, 4, 3, 2, 5),
        f32(4, 3, 2, 4, 2),
        f32(3),
    ),
]
