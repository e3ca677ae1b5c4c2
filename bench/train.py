"""Times a training step in taper beside PyTorch eager: forward, cross-entropy, backward and the optimiser.

The two take turns, and each one's best median counts. Their first losses must agree.

example: scripts/torch-python bench/train.py --threads 2
"""

import argparse
import copy
import itertools
import json
import math
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import torch
import torchvision
from safetensors.torch import save_file
from torch import nn

from records import Table

ROUNDS = 3
WARM_UP_STEPS = 2
RATE = 1e-4

Workload = tuple[nn.Module, torch.Tensor]


class Tagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(5000, 128)
        self.rnn = nn.LSTM(128, 256, 2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(512, 17)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.head(self.rnn(self.words(ids))[0]).log_softmax(-1)


def mlp() -> Workload:
    layers = (nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 64), nn.Tanh(), nn.Linear(64, 8))
    return nn.Sequential(*layers), torch.randn(32, 32)


def small_cnn() -> Workload:
    first = (nn.Conv2d(1, 16, 3, padding=1), nn.BatchNorm2d(16), nn.SiLU(), nn.AvgPool2d(2))
    rest = (nn.Conv2d(16, 32, 3, groups=4), nn.GELU(), nn.Flatten(), nn.Linear(4608, 10))
    return nn.Sequential(*first, *rest), torch.randn(32, 1, 28, 28)


def encoder_layer() -> Workload:
    layer = nn.TransformerEncoderLayer(64, 4, 128, dropout=0.0, activation="gelu", batch_first=True)
    return layer, torch.randn(16, 32, 64)


WORKLOADS: dict[str, Callable[[], Workload]] = {
    "mlp": mlp,
    "small_cnn": small_cnn,
    "lstm_tagger": lambda: (Tagger(), torch.randint(5000, (16, 64))),
    "encoder_layer": encoder_layer,
    "resnet18": lambda: (torchvision.models.resnet18(), torch.randn(8, 3, 224, 224)),
}


def time_pytorch(
    model: nn.Module, x: torch.Tensor, target: torch.Tensor, args: argparse.Namespace
) -> tuple[list[float], float]:
    """When each step ended, and the first loss."""
    model = copy.deepcopy(model)
    optimizer = (
        torch.optim.SGD(model.parameters(), RATE, momentum=0.9)
        if args.optimizer == "sgd"
        else torch.optim.AdamW(model.parameters(), RATE, weight_decay=0)
    )
    ends: list[float] = []
    losses = []
    while len(ends) < WARM_UP_STEPS + 3 or ends[-1] - ends[0] < args.seconds:
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(x).flatten(0, -2), target.flatten())
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
        ends.append(time.perf_counter())
    return ends, losses[0]


def time_taper(folder: Path, batch: int, steps: int, args: argparse.Namespace) -> tuple[list[float], float]:
    options = {
        "data": folder / "data.safetensors",
        "output": folder / "trained.pt2",
        "optimizer": args.optimizer,
        "lr": RATE,
        "batch-size": batch,
        "steps": steps,
        "threads": args.threads,
        "log-every": 1,
    }
    command = [args.taper, "train", str(folder / "model.pt2"), *(f"--{k}={v}" for k, v in options.items())]
    with (folder / "log").open("w+") as log:
        subprocess.run(command, check=True, stdout=log)
        log.seek(0)
        events = [event for event in map(json.loads, log) if event["event"] == "step"]
    return [event["seconds"] for event in events], events[0]["loss"]


def median_ms(ends: list[float]) -> float:
    return 1000 * statistics.median(b - a for a, b in itertools.pairwise(ends[WARM_UP_STEPS - 1 :]))


def race(name: str, folder: Path, args: argparse.Namespace, table: Table) -> float:
    torch.manual_seed(0)
    model, x = WORKLOADS[name]()
    scores = copy.deepcopy(model)(x)
    target = torch.randint(scores.shape[-1], scores.shape[:-1])
    program = torch.export.export(copy.deepcopy(model), (x,))
    torch.export.save(program, folder / "model.pt2")
    save_file({program.graph_signature.user_inputs[0]: x, "target": target}, folder / "data.safetensors")

    theirs = ours = math.inf
    for _ in range(ROUNDS):
        ends, want = time_pytorch(model, x, target, args)
        own_ends, got = time_taper(folder, len(x), len(ends), args)
        if not math.isclose(got, want, rel_tol=1e-3):
            sys.exit(f"error: {name} starts at a loss of {got} in taper, and of {want} in PyTorch")
        theirs, ours = min(theirs, median_ms(ends)), min(ours, median_ms(own_ends))
    table.add(name, str(list(x.shape)), f"{ours:.4g}", f"{theirs:.4g}", f"{ours / theirs:.2f}")
    return ours / theirs


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--taper", default="build/taper")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=1, help="of each of PyTorch's turns")
    parser.add_argument("--optimizer", default="adamw", choices=["adamw", "sgd"])
    parser.add_argument("--only", default="", metavar="REGEX", help="what a model's name must contain")
    args = parser.parse_args()
    names = [name for name in WORKLOADS if re.search(args.only, name)]
    if not names:
        parser.error("no model matches")
    torch.set_num_threads(args.threads)
    table = Table("Model", "Batch", "taper, ms", "PyTorch, ms", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        ratios = [race(name, Path(folder), args, table) for name in names]
    note = f"taper takes {statistics.geometric_mean(ratios):.2f} of PyTorch's time (geometric mean)."
    table.finish("train", note, ("torch",))


if __name__ == "__main__":
    main()
