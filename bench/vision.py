"""Times torchvision's operators in taper and in torchvision, at the sizes that detectors use.

A row with "trained" is a step of SGD on the operator's mean square. It fails if taper loses any row.

example: scripts/torch-python bench/vision.py --only roi_align
"""

import argparse
import itertools
import json
import math
import statistics
import subprocess
import sys
from functools import partial
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import nn
from torchvision import ops

from single_operators import (
    Arguments,
    Function,
    Timer,
    best_in_turns,
    median_ms,
    parse_options,
    race,
    time_call,
)

RATE = 1e-3
STEPS = 6


def boxes(count: int) -> torch.Tensor:
    """In an image of 800 by 800."""
    corners = torch.rand(count, 2) * 560
    return torch.cat([corners, corners + 16 + torch.rand(count, 2) * 224], 1)


def rois(count: int) -> torch.Tensor:
    return nn.functional.pad(boxes(count), (1, 0))


def workloads() -> dict[str, tuple[Function, Arguments]]:
    torch.manual_seed(0)
    features, scores = torch.randn(1, 256, 50, 50), torch.randn(1, 21 * 49, 50, 50)

    def deformable(groups: int) -> tuple[Function, Arguments]:
        def function(
            x: torch.Tensor, offset: torch.Tensor, mask: torch.Tensor, weight: torch.Tensor
        ) -> object:
            return ops.deform_conv2d(x, offset, weight, padding=1, mask=mask)

        moves = torch.randn(1, 18, 32, 32), torch.rand(1, 9, 32, 32)
        return function, (torch.randn(1, 128, 32, 32), *moves, torch.randn(128, 128 // groups, 3, 3) / 30)

    return {
        "nms, 100 boxes": (ops.nms, (boxes(100), torch.rand(100), 0.5)),
        "nms, 4000 boxes": (ops.nms, (boxes(4000), torch.rand(4000), 0.7)),
        "roi_align, 4 boxes": (ops.roi_align, (features, rois(4), 14, 1 / 16, 2)),
        "roi_align, 300 boxes": (ops.roi_align, (features, rois(300), 7, 1 / 16, 2)),
        "roi_align, adaptive": (ops.roi_align, (features, rois(300), 7, 1 / 16, -1, True)),
        "roi_pool": (ops.roi_pool, (features, rois(300), 7, 1 / 16)),
        "ps_roi_align": (ops.ps_roi_align, (scores, rois(300), 7, 1 / 16, 2)),
        "ps_roi_pool": (ops.ps_roi_pool, (scores, rois(300), 7, 1 / 16)),
        "deform_conv2d": deformable(1),
        "deform_conv2d, depthwise": deformable(128),
    }


class Objective(nn.Module):
    """Each tensor but the boxes is a parameter."""

    def __init__(self, function: Function, arguments: Arguments) -> None:
        super().__init__()
        self.function = function
        self.given = nn.ParameterList(
            nn.Parameter(item.clone(), item.dim() == 4) if isinstance(item, torch.Tensor) else item
            for item in arguments
        )

    def forward(self, scale: torch.Tensor) -> torch.Tensor:
        return torch.square(self.function(*self.given)).mean() * scale.sum()


def time_step(
    function: Function, arguments: Arguments, folder: Path, args: argparse.Namespace
) -> tuple[float, float]:
    model, scale = Objective(function, arguments), torch.ones(1)
    torch.export.save(torch.export.export(model, (scale,)), folder / "model.pt2")
    save_file({"scale": scale}, folder / "data")
    options = f"--loss=model --optimizer=sgd --momentum=0 --lr={RATE} --steps={STEPS} --log-every=1"
    command = [args.taper, "train", folder / "model.pt2", "--data", folder / "data", "-o", folder / "out.pt2"]
    first_loss = model(scale).item()
    optimizer = torch.optim.SGD(model.parameters(), RATE)

    def ours() -> float:
        log = subprocess.check_output([*command, *options.split(), f"--threads={args.threads}"])
        steps = [event for event in map(json.loads, log.splitlines()) if event["event"] == "step"]
        if not math.isclose(steps[0]["loss"], first_loss, rel_tol=1e-3):
            sys.exit(f"error: the loss is {steps[0]['loss']} in taper, and {first_loss} in PyTorch")
        return 1000 * float(
            statistics.median(b["seconds"] - a["seconds"] for a, b in itertools.pairwise(steps))
        )

    def step() -> None:
        optimizer.zero_grad()
        model(scale).backward()
        optimizer.step()

    return best_in_turns(ours, lambda: median_ms(step, args.seconds))


def main() -> int:
    args = parse_options(__doc__)
    timers: dict[str, Timer] = {}
    for name, (function, arguments) in workloads().items():
        timers[name] = partial(time_call, function, arguments)
        if function is not ops.nms:
            timers[f"{name}, trained"] = partial(time_step, function, arguments)
    return 0 if max(race("vision", "torchvision", timers, args)) <= 1 else 1


if __name__ == "__main__":
    sys.exit(main())
