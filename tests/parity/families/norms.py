"""Normalisation layers."""

import torch
import torch.nn.functional as F
from torch import nn

from case import Size, case, f16, f32, i64, module


def in_training(x, mean, variance):
    mean, variance = mean.clone(), variance.clone()
    batch = F.batch_norm(x, mean, variance, training=True)
    instance = F.instance_norm(x, mean, variance, momentum=0.3)
    return batch, instance, mean, variance, F.batch_norm(x[:0], mean, variance)


CASES = [
    case(
        "groups_of_channels_last_images",
        # Directly after the first norm, the second would undo it, and leave its gradients as rounding noise.
        nn.Sequential(
            nn.Conv2d(3, 6, 1), nn.SiLU(), nn.GroupNorm(2, 6), nn.SiLU(), nn.InstanceNorm2d(6, affine=True)
        ),
        f32(Size(2, 3), 3, 5, Size(4, 7)),
    ),
    case("layer", nn.LayerNorm(37), f32(2, 5, 37)),
    case("layer_two_dims", nn.LayerNorm((3, 8), elementwise_affine=False), f32(4, 3, 8, low=20, high=22)),
    case("rms", nn.RMSNorm(20), f32(3, 20)),
    case("batch", nn.BatchNorm1d(6), f32(4, 6, 5)),
    case(
        "batch_after_conv", nn.Sequential(nn.Conv2d(3, 5, 3), nn.BatchNorm2d(5), nn.ReLU()), f32(2, 3, 6, 6)
    ),
    case("group", nn.GroupNorm(2, 6), f32(2, 6, 3, 5)),
    case("unit_length", lambda x: F.normalize(x), f32(3, 17)),
    case(
        "reads_its_statistics",
        module(lambda m, x: m.norm.train()(x) + m.norm.running_var, norm=nn.BatchNorm1d(3)),
        f32(5, 3),
    ),
    case("empty_batch", nn.BatchNorm1d(3, track_running_stats=False), f32(0, 3)),
    case(
        "half_statistics",
        module(lambda m, x: m.norm.train()(x), norm=nn.BatchNorm1d(4, affine=False).half()),
        f16(6, 4),
    ),
    case("training", in_training, f32(3, 4, 5), f32(4), f32(4, low=1, high=2)),
    case(
        "weights",
        lambda v, g, i: (torch._weight_norm(v, g, 0), F.embedding(i, v.clone(), max_norm=1.0)),
        f32(5, 3),
        f32(5, 1),
        i64(7, high=5),
    ),
]
