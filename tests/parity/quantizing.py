"""Quantises models to each width, and has torch.export.load run the files.

PyTorch's answer from a file must be near the float model's, and taper's as near as that.
"""

import argparse
import json
import logging
import re
import shlex
import sys
import tempfile
import warnings
import zipfile
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors.torch import load_file, save_file
from torch import nn

from case import module
from modes import Failure, call

# The RMS error of an output, over its RMS.
TOLERANCES = {"float16": 0.003, "bfloat16": 0.015, "int8": 0.06, "int4": 0.3}
STORED = {"float16": torch.float16, "bfloat16": torch.bfloat16, "int8": torch.int8, "int4": torch.uint8}
BATCH = {0: torch.export.Dim.DYNAMIC}


class Residual(nn.Module):
    """Sums in place, pools, joins and gates, and ends with a view that needs the original strides."""

    def __init__(self):
        super().__init__()
        self.stem = nn.Sequential(
            nn.Conv2d(3, 32, 3, padding=1), nn.BatchNorm2d(32), nn.ReLU(True), nn.MaxPool2d(2)
        )
        self.inner = nn.Conv2d(32, 32, 3, padding=1)
        self.depthwise = nn.Conv2d(32, 32, 3, padding=1, groups=32)
        self.gate = nn.Conv2d(32, 32, 1)
        self.joined = nn.Conv2d(64, 32, 3, groups=2)
        self.up = nn.ConvTranspose2d(32, 8, 2, 2)
        self.head = nn.Linear(8 * 12 * 12, 10)

    def forward(self, x):
        x = self.stem(x)
        y = self.inner(x)
        y += x
        y = F.hardswish(self.depthwise(y.relu_()))
        y = y * self.gate(y.mean((2, 3), keepdim=True)).sigmoid()
        y = self.up(self.joined(torch.cat([x, y], 1)))
        return self.head(y.view(y.shape[0], -1))


class WrittenBetween(nn.Module):
    """Two convolutions read one tensor, which changes between them."""

    def __init__(self):
        super().__init__()
        self.first, self.before, self.after = (nn.Conv2d(4, 4, 3, padding=1) for _ in range(3))

    def forward(self, x):
        x = self.first(x)
        early = self.before(x)
        F.dropout(x, training=False)[:, :2].neg_()
        return early + self.after(x)


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.table = nn.Embedding(96, 64)
        self.layer = nn.TransformerEncoderLayer(64, 4, 128, batch_first=True)
        self.across = nn.Parameter(torch.randn(64, 64) / 8)
        self.head = nn.Linear(64, 96, bias=False)
        self.head.weight = self.table.weight

    def forward(self, x):
        return self.head(self.layer(self.table(x)) @ self.across)


class Stateful(nn.Module):
    """Its weights are parts of one storage, a constant and a buffer, beside a buffer that it writes."""

    def __init__(self):
        super().__init__()
        flat = torch.randn(33, 64) / 8
        self.weight, self.bias = nn.Parameter(flat[:32]), nn.Parameter(flat[32, :32])
        self.constant = torch.randn(32, 32)
        self.register_buffer("loose", torch.randn(32, 32), persistent=False)
        self.register_buffer("memory", torch.randn(32, 32))
        self.register_buffer("cache", torch.zeros(256, 256))

    def forward(self, x):
        self.memory.mul_(0.5)
        self.cache[0, 0] += 1
        return F.linear(x, self.weight, self.bias) @ self.constant @ self.loose.T @ self.memory


class Branching(nn.Module):
    def __init__(self):
        super().__init__()
        self.frozen, self.left, self.right = (nn.Linear(32, 32) for _ in range(3))

    def forward(self, x):
        with torch.no_grad():
            x = self.frozen(x)
        return torch.cond(x.abs().sum() > 1, lambda y: self.left(y), lambda y: self.right(y), (x,))


def images(channels):
    return lambda count: torch.randn(count, channels, 16, 16)


def rows(*shape, dtype=torch.float32):
    return lambda count: torch.randn(count, *shape, dtype=dtype)


def last_channels():
    net = module(lambda self, x: self.conv(x).permute(0, 2, 3, 1).view(-1, 8), conv=nn.Conv2d(32, 8, 3))
    return net.to(memory_format=torch.channels_last)


def recurrent():
    return module(
        lambda self, x: self.cell(self.lstm(x)[0][:, -1]),
        lstm=nn.LSTM(32, 32, 2, batch_first=True, bidirectional=True),
        cell=nn.GRUCell(64, 32),
    )


MODELS = {
    "residual": (Residual, images(3)),
    "written_between": (WrittenBetween, images(4)),
    "channels_last": (last_channels, images(32)),
    "volumes": (lambda: nn.Conv3d(4, 8, 2), rows(4, 5, 5, 5)),
    "sounds": (lambda: nn.Sequential(nn.Conv1d(32, 32, 3), nn.GELU(), nn.Conv1d(32, 5, 1)), rows(32, 40)),
    "tied": (Tied, lambda count: torch.randint(96, (count, 9))),
    "recurrent": (recurrent, rows(5, 32)),
    "stateful": (Stateful, rows(64)),
    "branching": (Branching, rows(32)),
    "float64": (lambda: nn.Linear(64, 32).double(), rows(64, dtype=torch.float64)),
    "half": (lambda: nn.Linear(64, 32).half(), rows(64, dtype=torch.float16)),
}
ALSO_DECOMPOSED = ["residual", "tied", "stateful"]


def require(condition, complaint):
    if not condition:
        raise Failure(complaint)


def error_of(got, want):
    require((got.dtype, got.shape) == (want.dtype, want.shape), f"the output is {got.dtype} {got.shape}")
    return float((got.double() - want.double()).norm() / want.double().norm())


def check_file(name, width, program, path, report):
    original = torch.export.load(path.with_name("model.pt2"))
    require(str(program.range_constraints) == str(original.range_constraints), "the dynamic sizes changed")
    narrowed = [layer["name"] for layer in report["layers"]]
    require(narrowed, "no layer was found")
    for layer in report["layers"]:
        if name == "half" and width.endswith("16"):
            continue
        require(
            layer["name"] not in program.state_dict | program.constants, f"{layer['name']} is still there"
        )
        codes = program.state_dict[layer["name"] + "_codes"]
        require(codes.dtype == STORED[layer["weights"]], f"{layer['name']} is stored as {codes.dtype}")
    if name == "tied":
        require(("table.weight" in narrowed) != ("head.weight" in narrowed), "the tie is lost")
    if name == "stateful":
        require(sorted(narrowed) == ["constant", "loose", "weight"], f"{narrowed} were narrowed")
        largest = max(zipfile.ZipFile(path).infolist(), key=lambda entry: entry.file_size)
        require(largest.compress_size < largest.file_size / 100, "the zeros are not deflated")


def compare(taper, name, width, options, folder):
    path, extra = folder / "narrow.pt2", {"note": ""}
    report = json.loads(
        call(*taper, "quantize", folder / "model.pt2", "--to", width, *options, "-o", path, "--json")
    )
    program = torch.export.load(path, extra_files=extra)
    require(extra["note"] == "kept", "the extra file is lost")
    check_file(name, width, program, path, report)
    call(*taper, "check", path)
    call(*taper, "run", path, "-i", folder / "unseen.safetensors", "-o", folder / "answer")
    (x,) = load_file(folder / "unseen.safetensors").values()
    with torch.no_grad():
        want = torch.export.load(folder / "model.pt2").module()(x)
        theirs = error_of(program.module()(x), want)
    ours = error_of(load_file(folder / "answer")["output_0"], want)
    require(max(ours, theirs) <= TOLERANCES[width], f"taper errs by {ours:.2g}, and PyTorch by {theirs:.2g}")
    return ours, theirs


def write_model(name, decomposed, folder):
    make, draw = MODELS[name]
    program = torch.export.export(make().eval(), (draw(4),), dynamic_shapes=(BATCH,))
    torch.export.save(
        program.run_decompositions() if decomposed else program,
        folder / "model.pt2",
        extra_files={"note": "kept"},
    )
    (input_name,) = program.graph_signature.user_inputs
    (folder / "calibration").mkdir()
    for file in ("calibration/0", "calibration/1", "unseen"):
        save_file({input_name: draw(7)}, folder / f"{file}.safetensors")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--taper", default="build/taper", help="the command, which may start with qemu")
    parser.add_argument("--only", default="", metavar="REGEX", help="what a model's name must contain")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    cases = [(name, False) for name in MODELS] + [(name, True) for name in ALSO_DECOMPOSED]
    cases = [case for case in cases if re.search(args.only, case[0])]
    failed = not cases
    for name, decomposed in cases:
        torch.manual_seed(0)
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch)
            write_model(name, decomposed, folder)
            for width, calibrated in [
                *((width, False) for width in TOLERANCES),
                ("int8", True),
                ("int4", True),
            ]:
                title = f"{name}{'/decomposed' * decomposed}/{width}{'/calibrated' * calibrated}"
                options = ["--calibrate", folder / "calibration"] * calibrated
                try:
                    ours, theirs = compare(shlex.split(args.taper), name, width, options, folder)
                    print(f"ok   {title}: taper errs by {ours:.2g}, and PyTorch by {theirs:.2g}", flush=True)
                except Failure as failure:
                    print(f"FAIL {title}: {failure}", flush=True)
                    failed = True
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
