"""Pooling and resizing."""

import torch
import torch.nn.functional as F
from torch import nn

from case import Size, case, f32, f64, u8


def ties_and_nans(x):
    x = x.round().masked_fill(x > 1.5, torch.nan)
    values, indices = F.max_pool2d(x, 2, return_indices=True)
    fractional = F.fractional_max_pool2d(x, 2, (3, 4), None, True, torch.linspace(0, 0.9, 12).view(2, 3, 2))
    return (
        F.adaptive_max_pool2d(x, (3, 4), True),
        F.max_unpool2d(values, indices, 2, output_size=(7, 9)),
        fractional,
    )


def resize(x):
    modes = ("nearest", "nearest-exact", "bilinear", "bicubic")
    plain = [F.interpolate(x, scale_factor=(1.7, 2.01), mode=mode) for mode in modes]
    smooth = [
        F.interpolate(x, (4, 27), mode=mode, antialias=True) for mode in ("bilinear", "bicubic", "lanczos")
    ]
    channels_last = F.interpolate(x.permute(0, 3, 1, 2) + 1, (5, 6), mode="bilinear", align_corners=True)
    return plain, smooth, channels_last


def grid_sample(x, theta):
    settings = zip(
        ["bilinear", "nearest", "bicubic"] * 2,
        ["zeros", "border", "reflection", "reflection", "zeros", "border"],
        [False, True] * 3,
        strict=True,
    )
    return [
        F.grid_sample(x, F.affine_grid(theta, (2, 3, 6, 7), align), mode, padding, align)
        for mode, padding, align in settings
    ]


CASES = [
    case("global_of_matrix", nn.AdaptiveAvgPool2d(1), f32(4, 5), core=False),
    case("max", nn.MaxPool2d(3, 2, 1), f32(2, 19, 9, 8)),
    case("max_indices", nn.MaxPool2d(2, ceil_mode=True, return_indices=True), f32(1, 2, 5, 7)),
    case("average", nn.AvgPool2d(3, 2, 1, ceil_mode=True, count_include_pad=False), f32(1, 5, 8, 9)),
    case("adaptive", lambda x: (F.adaptive_avg_pool2d(x, 1), F.adaptive_avg_pool2d(x, 3)), f32(2, 5, 7, 8)),
    case("nearest", nn.Upsample(scale_factor=2), f32(1, 3, 4, 5)),
    case("bilinear", nn.Upsample(size=(7, 4), mode="bilinear"), f32(1, 3, 4, 5)),
    case("ties_and_nans", ties_and_nans, f32(2, 3, 7, 9)),
    case(
        "patches",
        lambda x: F.fold(F.unfold(x, (2, 3), 2, 1, (1, 2)), (6, 7), (2, 3), 2, 1, (1, 2)),
        f32(2, 3, 6, 7),
    ),
    case("resize", resize, f32(2, 3, Size(9, 14), 20)),
    case(
        "resize_bytes",
        lambda x: [
            F.interpolate(x, (5, 31), mode=m, antialias=a)
            for m in ("bilinear", "bicubic")
            for a in (False, True)
        ],
        u8(1, 3, 17, 12, high=256),
        core=False,
    ),
    case(
        "resize_and_crop_a_frame",
        lambda x: [
            F.interpolate(x.permute(0, 3, 1, 2), (30, 53), mode=m, antialias=True)[:, :, 3:27, 14:38]
            for m in ("bilinear", "bicubic")
        ],
        u8(1, 90, 160, 3, high=256),
        core=False,
    ),
    case(
        "volumes",
        lambda x: (
            F.max_pool3d(x.round(), (3, 2, 2), 2, 1, (2, 1, 1), True, True),
            F.avg_pool3d(x, (2, 3, 2), (1, 2, 2), 1, True, False),
            F.adaptive_max_pool3d(x.round(), (2, 3, 4), True),
        ),
        f32(Size(2, 3), 3, 6, 5, 7),
    ),
    case(
        "resize_1d_3d",
        lambda x: (
            F.interpolate(x[0, 0], 7, mode="linear"),
            F.interpolate(x, scale_factor=1.5, mode="trilinear", align_corners=True),
        ),
        f64(1, 2, 3, 4, 5),
    ),
    case("grid_sample", grid_sample, f32(2, 3, 5, 4), f32(2, 2, 3)),
]
