"""Trains models in taper and in PyTorch, from the same start on the same batches, and compares the losses.

It also has torch.export.load open each trained file, and compares what that computes.
"""

import argparse
import copy
import json
import logging
import re
import shlex
import sys
import tempfile
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import save_file
from torch import nn
from transformers import get_scheduler

from case import module
from modes import Failure, call, require_close

STEPS = 50
BATCH = 8
EXAMPLES = 10 * BATCH
LOSS_TOLERANCE = 1e-3
TRAINED_SLACK = 100  # on the outputs of the trained models, in which 50 steps' roundings have added up

LOSSES = {
    "bce": F.binary_cross_entropy_with_logits,
    "mse": F.mse_loss,
    "model": lambda y, _: y.mean(),
}
SCHEDULES = {"none": "constant_with_warmup", "linear": "linear", "cosine": "cosine"}
OPTIMIZERS = {
    "sgd": (0.02, lambda weights, lr, decay: torch.optim.SGD(weights, lr, momentum=0.9, weight_decay=decay)),
    "adamw": (0.002, lambda weights, lr, decay: torch.optim.AdamW(weights, lr, weight_decay=decay)),
}


@dataclass
class Task:
    model: nn.Module
    x: torch.Tensor
    target: torch.Tensor | None
    loss: str = "cross-entropy"
    decay: float = 0.01
    clip: float = 0
    frozen: list[str] = field(default_factory=list)
    options: dict = field(default_factory=dict)  # the command's
    counts: torch.Tensor | None = None  # the examples' lengths, where they differ

    def loss_of(self, model, rows):
        y, target = model(self.x[rows]), None if self.target is None else self.target[rows]
        if self.loss != "cross-entropy":
            return LOSSES[self.loss](y, target)
        weights = self.options.get("class-weights")
        return F.cross_entropy(
            y.flatten(0, -2),
            target.flatten(0, y.ndim - 2),
            weights and torch.tensor([float(weight) for weight in weights.split(",")]),
            label_smoothing=self.options.get("label-smoothing", 0),
        )


def classes(count, *shape):
    return torch.randint(count, (EXAMPLES, *shape))


def perceptron(outputs):
    return nn.Sequential(nn.Linear(12, 32), nn.ReLU(), nn.Linear(32, 32), nn.Tanh(), nn.Linear(32, outputs))


def cnn():
    first = (nn.Conv2d(2, 16, 3, padding=1, bias=False), nn.BatchNorm2d(16), nn.ReLU(), nn.MaxPool2d(2))
    second = (nn.Conv2d(16, 16, 3, 2, 1, bias=False), nn.BatchNorm2d(16), nn.SiLU())
    model = nn.Sequential(*first, *second, nn.Flatten(), nn.Linear(64, 5))
    return Task(model, torch.randn(EXAMPLES, 2, 8, 8), classes(5))


def wide_cnn():
    """Its filters' gradients are made from tiles, in two lots."""
    layers = (
        nn.Conv2d(2, 48, 1),
        nn.Tanh(),
        nn.Conv2d(48, 80, 3, padding=(1, 0)),
        nn.Tanh(),
        nn.Conv2d(80, 32, 3, padding=2),
    )
    return Task(
        nn.Sequential(*layers), torch.randn(EXAMPLES, 2, 21, 24), torch.randn(EXAMPLES, 32, 23, 24), "mse"
    )


def lstm():
    model = module(
        lambda m, ids: m.head(m.rnn(m.words(ids))[0]),
        words=nn.Embedding(20, 8),
        rnn=nn.LSTM(8, 12, 2, batch_first=True, bidirectional=True),
        head=nn.Linear(24, 4),
    )
    return Task(model, classes(20, 6), classes(4, 6), clip=0.1)


def transformer():
    layer = nn.TransformerEncoderLayer(16, 2, 32, dropout=0.0, activation="gelu", batch_first=True)
    return Task(layer, torch.randn(EXAMPLES, 5, 16), torch.randn(EXAMPLES, 5, 16), "mse")


def tied_autoencoder():
    model = module(
        lambda m, x: (m.second(m.first(x).tanh()) - x).square().sum(1),
        first=nn.Linear(6, 6),
        second=nn.Linear(6, 6),
    )
    model.second.weight = model.first.weight
    return Task(model, torch.randn(EXAMPLES, 6), None, "model")


def spectral_filter():
    model = module(
        lambda m, x: torch.fft.irfft(torch.fft.rfft(x) * m.gain) + m.bias,
        gain=nn.Parameter(torch.randn(5, dtype=torch.complex64)),
        bias=nn.Parameter(torch.randn(8)),
    )
    return Task(model, torch.randn(EXAMPLES, 8), torch.randn(EXAMPLES, 8), "mse", clip=0.5)


def mlp(target=None, **options):
    target = classes(5) if target is None else target
    options = {name.replace("_", "-"): value for name, value in options.items()}
    return Task(perceptron(5), torch.randn(EXAMPLES, 12), target, options=options)


def soft_labels():
    return torch.randn(EXAMPLES, 5).softmax(1)


def ragged():
    """Its accumulated batches count differently, and their padding not at all."""
    model = module(
        lambda m, ids: m.head(m.words(ids).cumsum(1).tanh()), words=nn.Embedding(20, 8), head=nn.Linear(8, 4)
    )
    counts = torch.randint(2, 8, (EXAMPLES,))
    padding = torch.arange(7) >= counts[:, None]
    return Task(
        model,
        classes(20, 7),
        classes(4, 7).masked_fill(padding, -100),
        options={"accumulate": 2},
        counts=counts,
    )


def held_statistics():
    task = cnn()
    task.frozen, task.options = ["0", "1"], {"hold-statistics": None}
    return task


def many_classes(frozen):
    """Its logits are made a few rows at a time."""
    model = nn.Sequential(nn.Linear(4, 4), nn.Linear(4, 40_000))
    return Task(model, torch.randn(EXAMPLES, 28, 4), classes(40_000, 28), frozen=frozen)


def grouped_attention():
    def attend(m, x):
        q, k, v = m.project(x).unflatten(-1, (8, 6)).transpose(1, 2).split([4, 2, 2], 1)
        masked = F.scaled_dot_product_attention(q, k, v, (x[:, None, None, :, 0] > -1), enable_gqa=True)
        return masked + F.scaled_dot_product_attention(q, k, v, is_causal=True, enable_gqa=True)

    model = module(attend, project=nn.Linear(5, 48))
    return Task(model, torch.randn(EXAMPLES, 107, 5), torch.randn(EXAMPLES, 4, 107, 6), "mse")


WEIGHTS = "1,0.25,3,0.5,2"
TASKS = {
    "mlp": mlp,
    "warm_up": lambda: mlp(warmup=7),
    "linear_decay": lambda: mlp(warmup=7, decay="linear"),
    "cosine_decay": lambda: mlp(warmup=3, decay="cosine"),
    "weighted": lambda: mlp(class_weights=WEIGHTS, accumulate=2),
    "smoothed": lambda: mlp(label_smoothing=0.2, class_weights=WEIGHTS),
    "soft": lambda: mlp(soft_labels()),
    "soft_and_smoothed": lambda: mlp(soft_labels(), label_smoothing=0.1, class_weights=WEIGHTS),
    "ragged": ragged,
    "held_statistics": held_statistics,
    "many_classes": lambda: many_classes([]),
    "many_frozen_classes": lambda: many_classes(["1"]),
    "attention": grouped_attention,
    "cnn": cnn,
    "wide_cnn": wide_cnn,
    "lstm": lstm,
    "transformer": transformer,
    "frozen": lambda: Task(
        perceptron(3), torch.randn(EXAMPLES, 12), classes(2, 3).float(), "bce", frozen=["0"]
    ),
    "tied": tied_autoencoder,
    "complex": spectral_filter,
}


def train_in_pytorch(task, optimizer_name):
    model = copy.deepcopy(task.model)
    for name in task.frozen:
        model.get_submodule(name).requires_grad_(False).train("hold-statistics" not in task.options)
    rate, make_optimizer = OPTIMIZERS[optimizer_name]
    optimizer = make_optimizer(model.parameters(), rate, task.decay)
    schedule = get_scheduler(
        SCHEDULES[task.options.get("decay", "none")], optimizer, task.options.get("warmup", 0), STEPS
    )
    size = BATCH * task.options.get("accumulate", 1)
    losses = []
    for step in range(STEPS):
        rows = slice(step * size % EXAMPLES, step * size % EXAMPLES + size)
        optimizer.zero_grad()
        loss = task.loss_of(model, rows)
        loss.backward()
        if task.clip:
            nn.utils.clip_grad_norm_(model.parameters(), task.clip)
        optimizer.step()
        schedule.step()
        losses.append(loss.item())
    return model.train(), losses


def train_in_taper(taper, task, optimizer_name, folder):
    options = {
        "data": folder / "data.safetensors",
        "output": folder / "trained.pt2",
        "loss": task.loss,
        "optimizer": optimizer_name,
        "lr": OPTIMIZERS[optimizer_name][0],
        "weight-decay": task.decay,
        "clip": task.clip,
        "steps": STEPS,
        "batch-size": BATCH,
        "log-every": 1,
        **task.options,
    }
    words = [
        f"--{name}={value}".removesuffix("=None")
        for name, value in (*options.items(), *(("freeze", n) for n in task.frozen))
    ]
    log = call(*taper, "train", folder / "model.pt2", "--no-shuffle", *words)
    losses = [event["loss"] for event in map(json.loads, log.splitlines()) if event["event"] == "step"]
    return torch.export.load(folder / "trained.pt2").module(), losses


def compare(taper, task, optimizer_name, folder):
    """Returns the largest relative difference between the losses."""
    want_model, want = train_in_pytorch(task, optimizer_name)
    got_model, got = train_in_taper(taper, task, optimizer_name, folder)
    worst = max(abs(a / b - 1) for a, b in zip(got, want, strict=True))
    if not worst <= LOSS_TOLERANCE:
        raise Failure(f"the losses differ by {worst:.2%}")
    buffers = dict(got_model.named_buffers())
    for name, buffer in want_model.named_buffers():
        require_close(name, buffers[name], buffer, TRAINED_SLACK)
    require_close("the trained output", got_model(task.x[:BATCH]), want_model(task.x[:BATCH]), TRAINED_SLACK)
    return worst


def write_task(task, folder):
    shapes = (dict.fromkeys(range(1 if task.counts is None else 2), torch.export.Dim.DYNAMIC),)
    program = torch.export.export(copy.deepcopy(task.model), (task.x[:BATCH],), dynamic_shapes=shapes)
    torch.export.save(program, folder / "model.pt2")
    data = {program.graph_signature.user_inputs[0]: task.x, "target": task.target}
    if task.counts is not None:
        data = {name: rows[task.target >= 0] for name, rows in data.items()} | {
            f"{name}.lengths": task.counts.clone() for name in data
        }
    save_file(
        {name: tensor for name, tensor in data.items() if tensor is not None}, folder / "data.safetensors"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--taper", default="build/taper", help="the command, which may start with qemu")
    parser.add_argument("--only", default="", metavar="REGEX", help="what a task's name must contain")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    names = [name for name in TASKS if re.search(args.only, name)]
    failed = not names
    for name in names:
        torch.manual_seed(0)
        task = TASKS[name]()
        with tempfile.TemporaryDirectory() as scratch:
            write_task(task, Path(scratch))
            for optimizer in OPTIMIZERS:
                try:
                    worst = compare(shlex.split(args.taper), task, optimizer, Path(scratch))
                    print(f"ok   {name}/{optimizer}: the losses differ by at most {worst:.5%}", flush=True)
                except Failure as failure:
                    print(f"FAIL {name}/{optimizer}: {failure}", flush=True)
                    failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
