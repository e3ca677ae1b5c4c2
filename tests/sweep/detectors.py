"""torchvision's detectors, from the image to what survives non-maximum suppression.

None passes torch.export.export as it is, since each branches or loops in Python on how many boxes there are.
STAND_INS has the functions that do, written without that.
"""

import contextlib
from functools import partial
from unittest import mock

import torch
import torch.nn.functional as F
import torchvision
from torch import nn

from architectures import Spec


def batched_nms(boxes, scores, classes, threshold):
    apart = classes * (F.pad(boxes.flatten(), (0, 1)).max() + 1)
    return torchvision.ops.nms(boxes + apart[:, None], scores, threshold)


def symbolic_len(items):
    return items.shape[0] if isinstance(items, torch.Tensor) else len(items)


def paste_masks(masks, boxes, size):
    """Each mask goes on past its box, where a step down to zero would magnify the box's last bits."""
    corner, extent = boxes[:, None, None, :2], (boxes[:, 2:] - boxes[:, :2])[:, None, None].clamp(min=1)
    pixels = torch.stack(torch.meshgrid(torch.arange(size[1]), torch.arange(size[0]), indexing="xy"), -1)
    return F.grid_sample(
        masks, (pixels + 0.5 - corner) / extent * 2 - 1, padding_mode="border", align_corners=False
    )


def find_keypoints(maps, boxes):
    scores, places = maps.flatten(2).max(2)
    within = (torch.stack([places % maps.shape[3], places // maps.shape[3]], 2) + 0.5) / maps.shape[3]
    points = boxes[:, None, :2] + within * (boxes[:, None, 2:] - boxes[:, None, :2])
    return F.pad(points, (0, 1), value=1), scores


STAND_INS = {
    "ops.boxes.batched_nms": batched_nms,
    "ops.poolers.len": symbolic_len,
    "models.detection.transform.paste_masks_in_image": paste_masks,
    "models.detection.roi_heads.heatmaps_to_keypoints": find_keypoints,
}


class Detections(nn.Module):
    """Those of the first image."""

    def __init__(self, detector):
        super().__init__()
        self.detector = detector

    def forward(self, images):
        with contextlib.ExitStack() as patches:
            for name, function in STAND_INS.items():
                patches.enter_context(mock.patch(f"torchvision.{name}", function))
            return self.detector(list(images))[0]


def detector(name, **options):
    model = torchvision.models.get_model(name, weights_backbone=None, num_classes=4, **options)
    # Random offsets of full size would shrink boxes to slivers, in which rounding errors are magnified.
    for path, part in model.named_modules():
        if path.endswith(("bbox_pred", "bbox_reg")):
            part.register_forward_hook(lambda _part, _inputs, offsets: offsets / 10)
    return Spec(Detections(model), [(torch.randn(1, 3, 96, 128),) for _ in range(2)])


SMALL = {"min_size": 96, "max_size": 128}
ONE_STAGE = {"topk_candidates": 40, "detections_per_img": 12}
TWO_STAGES = SMALL | {
    "rpn_pre_nms_top_n_test": 60,
    "rpn_post_nms_top_n_test": 24,
    "box_detections_per_img": 4,
}

DETECTORS = {
    name: partial(
        detector,
        name,
        **(TWO_STAGES if "rcnn" in name else ONE_STAGE if "ssd" in name else ONE_STAGE | SMALL),
    )
    for name in torchvision.models.list_models(torchvision.models.detection)
}
