"""torchvision's operators."""

from unittest import mock

import torch
from torch._library.fake_impl import FakeImplCtx
from torchvision import ops

from case import Size, case, f16, f32, f64, i64, module


def boxes_of(numbers):
    """From [N, 4] in [0, 1): boxes that overlap often."""
    return torch.cat([numbers[:, :2] * 30, numbers[:, :2] * 30 + numbers[:, 2:] * 30], 1)


def rois_of(numbers, images=2):
    """From [N, 5] in [0, 1): boxes of which some are reversed, and some leave the image."""
    numbers = numbers.detach()
    corners = numbers[:, 1:3] * 30 - 6
    return torch.cat([(numbers[:, :1] * images).floor(), corners, corners + numbers[:, 3:] * 24 - 2], 1)


def upright(rois):
    return torch.cat([rois[:, :3], rois[:, 3:].maximum(rois[:, 1:3])], 1)


def suppressions(numbers, scores, classes):
    boxes = boxes_of(numbers)
    kept = ops.nms(boxes, scores, 0.3)
    # Whole numbers give equal scores, empty boxes, and overlaps of exactly the threshold.
    coarse = [ops.nms((boxes / 10).round(), scores.round(), limit) for limit in (0, 0.5, 1 / 3, -1)]
    return kept, boxes[kept[:5]], *coarse, ops.batched_nms(boxes, scores, classes, 0.2)


def after_a_threshold(numbers, scores):
    return tuple(ops.nms(boxes_of(numbers)[scores > low], scores[scores > low], 0.5) for low in (0, 99))


def poolings(x, rois):
    return (
        ops.roi_align(x, rois, (3, 2), 0.5, 2),
        ops.roi_align(x, rois, 2, 0.7, 3, aligned=True),
        ops.roi_align(x, rois, (2, 3)),
        ops.roi_align(x, upright(rois), 3, 0.5, aligned=True),
        ops.ps_roi_align(x, rois, (3, 2), 0.5, 2),
        ops.ps_roi_align(x, rois, 2, 0.5),
        ops.roi_pool(x, rois, (3, 2), 0.5),
        ops.ps_roi_pool(x, rois, (2, 3), 0.5),
    )


def regions(x, numbers):
    return poolings(x, rois_of(numbers))


def on_whole_numbers(x, numbers):
    """Samples fall on pixels and edges, boxes on halves, and maxima are tied."""
    return poolings(x.round().detach() + (x - x.detach()), rois_of(numbers).round())


def channels_last(x, numbers):
    return regions(x.permute(0, 3, 1, 2), numbers)


def second_results(x, numbers):
    own, rois = torch.ops.torchvision, rois_of(numbers)
    return (
        *own.roi_pool(x, rois, 0.5, 2, 2),
        own.ps_roi_pool(x, rois, 0.5, 2, 2)[1],
        own.ps_roi_align(x, rois, 0.5, 2, 2, 1)[1],
    )


def chosen_regions(x, numbers):
    return tuple(ops.roi_align(x, rois_of(numbers)[numbers[:, 1] > low], 2) for low in (0.5, 2))


def deformable(*sizes, **options):
    return module(lambda self, *x: self.conv(*x), conv=ops.DeformConv2d(*sizes, **options))


def unmoved(x, offset, weight):
    """As a layer starts out, with taps exactly on pixels and on the padding."""
    return ops.deform_conv2d(x, offset - offset.detach(), weight, padding=1)


def unit(*shape, make=f32):
    return make(*shape, low=0, high=1)


def any_count():
    """Otherwise the export asserts that nms keeps two boxes or more."""
    return mock.patch.object(FakeImplCtx, "create_unbacked_symint", FakeImplCtx.new_dynamic_size)


ANY_COUNT = {"export_context": any_count, "core": False}
BOXES, BATCH, HEIGHT = Size(60, 1, 200), Size(2, 1, 3), Size(5, 8, 3)

CASES = [
    case("nms", suppressions, unit(BOXES, 4), f32(BOXES), i64(BOXES, high=3), **ANY_COUNT),
    case("nms_float64", suppressions, unit(50, 4, make=f64), f64(50), i64(50, high=3), **ANY_COUNT),
    case("nms_of_chosen", after_a_threshold, unit(40, 4), f32(40), **ANY_COUNT),
    case(
        "nms_as_exported",
        lambda x, scores: ops.nms(boxes_of(x), scores, 0.5),
        unit(40, 4),
        f32(40),
        refuse=[(f32(40, 4, low=0.9, high=0.91), f32(40))],
    ),
    case("regions", regions, f32(2, 12, Size(9, 14), Size(11, 5)), unit(Size(20, 1), 5)),
    case("regions_float64", regions, f64(2, 12, 9, 11), unit(20, 5, make=f64)),
    case("regions_on_whole_numbers", on_whole_numbers, f32(2, 12, 9, 11), unit(200, 5)),
    case("regions_channels_last", channels_last, f32(2, 9, 11, 72), unit(20, 5)),
    case("regions_in_one_pixel", regions, f32(2, 12, 1, 1), unit(20, 5)),
    case("regions_half", lambda x: ops.roi_align(x, x.new_tensor([[0, 1, 0, 5, 4]]), 2), f16(1, 3, 6, 6)),
    case("regions_second_results", second_results, f32(2, 8, 9, 11), unit(20, 5)),
    case("regions_chosen", chosen_regions, f32(2, 3, 9, 11), unit(20, 5)),
    case("deform", deformable(6, 4, 3, padding=1), f32(BATCH, 6, HEIGHT, 6), f32(BATCH, 18, HEIGHT, 6)),
    case(
        "deform_groups",
        deformable(12, 6, (3, 2), stride=(2, 1), padding=(1, 0), dilation=(1, 2), groups=3, bias=False),
        f32(2, 12, 7, 6),
        f32(2, 24, 4, 4),
        f32(2, 12, 4, 4),
    ),
    case(
        "deform_far",
        lambda *x: ops.deform_conv2d(*x),
        f64(1, 2, 4, 4),
        f64(1, 8, 3, 3, low=-6, high=6),
        f64(3, 2, 2, 2),
    ),
    case("deform_unmoved", unmoved, f32(1, 2, 4, 5), f32(1, 18, 4, 5), f32(3, 2, 3, 3)),
]
