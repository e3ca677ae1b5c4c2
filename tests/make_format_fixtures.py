"""Writes tests/fixtures/formats/ with PyTorch, NumPy, ml_dtypes and safetensors."""

import collections
import dataclasses
import io
import json
import re
import zipfile
from pathlib import Path

import ml_dtypes
import numpy as np
import safetensors.torch
import torch
from torch import nn
from torch.export import Dim, export
from torch.export.pt2_archive._package import package_pt2
from torch.utils import _pytree

FOLDER = Path(__file__).parent / "fixtures" / "formats"
DYNAMIC = {0: Dim.AUTO}

Pair = collections.namedtuple("Pair", "a b")
_pytree._register_namedtuple(Pair, serialized_type_name="fixtures.Pair")


@dataclasses.dataclass
class Box:
    unset: None
    item: torch.Tensor


torch.export.register_dataclass(Box, serialized_type_name="fixtures.Box")


class Weighted(nn.Module):
    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(3, 2, bias=False)
        self.fc.weight = nn.Parameter(torch.arange(6.0).reshape(2, 3))
        self.register_buffer("column", self.fc.weight.detach()[:, 1])
        self.register_buffer("calls", torch.tensor(7))
        self.register_buffer("mask", torch.tensor([True, False]), persistent=False)
        self.register_buffer("nothing", torch.empty(0, 2))
        self.scale = torch.tensor([0.5, 2.0], dtype=torch.float64)

    def forward(self, x):
        self.calls.add_(1)
        y = (self.fc(x) + self.column).masked_fill(self.mask, float("-inf"))
        x.mul_(0.1)
        return torch.cat([y, self.nothing]) * self.scale


class Nested(nn.Module):
    def forward(self, items, pair, box, table, *rest, late, early):
        guarded = [items[0], pair.b, box.item, table["it's"], table[3], rest[0], late, early]
        total = sum(x.sum() for x in guarded if x.shape[0] % 2 == 0)
        return {"total": total, "more": (Pair(total, None), 3)}


class Keywords(nn.Module):
    def forward(self, count, mode, *, z):
        return z * count if z.shape[0] % 2 == 0 else None


class Branching(nn.Module):
    def forward(self, x):
        torch.ops.aten._print("hello")
        return torch.cond(x.sum() > 0, lambda v: v.sin(), lambda v: v.cos(), (x,))


def without_machine_paths(text):
    """Keeps, of each stack frame's path, only what follows site-packages, or the file's name."""
    program = json.loads(
        text, object_hook=lambda fields: {k: v for k, v in fields.items() if k != "from_node"}
    )
    text = re.sub(r'File \\"/[^"]*/(site-packages/)', r'File \\"\1', json.dumps(program))
    return re.sub(r'File \\"/[^"]*/', r'File \\"', text)


def save(name, programs, **options):
    """Deflates the archive, to keep it small. The tests repack it in other ways."""
    buffer = io.BytesIO()
    package_pt2(buffer, exported_programs=programs, **options)
    with zipfile.ZipFile(buffer) as source, zipfile.ZipFile(FOLDER / name, "w") as target:
        for entry in source.namelist():
            data = source.read(entry)
            if "/models/" in entry:
                data = without_machine_paths(data).encode()
            assert str(Path.home()).encode() not in data and str(FOLDER.parent.parent).encode() not in data
            target.writestr(zipfile.ZipInfo(entry), data, zipfile.ZIP_DEFLATED)


def export_nested(strict):
    def full(value):
        return torch.full((4,), float(value))

    args = ([full(0)], Pair(full(1), full(2)), Box(None, full(3)), {"it's": full(4), 3: full(5)}, full(6))
    shapes = {
        "items": [DYNAMIC],
        "pair": Pair(DYNAMIC, DYNAMIC),
        "box": [DYNAMIC],
        "table": {"it's": DYNAMIC, 3: DYNAMIC},
        "rest": (DYNAMIC,),
        "early": DYNAMIC,
        "late": DYNAMIC,
    }
    return export(Nested(), args, {"early": full(7), "late": full(8)}, dynamic_shapes=shapes, strict=strict)


def save_programs():
    x = torch.arange(6.0).reshape(3, 2).t()
    weighted = export(
        Weighted(), (x.clone(),), dynamic_shapes=({0: Dim("batch", max=9)},)
    ).run_decompositions()
    weighted.example_inputs = ((x,), {})
    save("weighted.pt2", weighted, extra_files={"labels.txt": "cat\ndog\n"})

    shapes = {"count": Dim.DYNAMIC, "mode": None, "z": DYNAMIC}
    programs = {
        "nested": export_nested(strict=False),
        "strict": export_nested(strict=True),
        "keywords": export(Keywords(), (70000, "fast"), {"z": torch.ones(4)}, dynamic_shapes=shapes),
        "branching": export(Branching(), (torch.ones(2),)).run_decompositions(),
    }
    save("several.pt2", programs, pickle_protocol=4)


class Tagged(torch.Tensor):
    pass


def save_pickles():
    """What PyTorch 2.8 keeps in place of raw weights, and what use_pickle payloads hold."""
    model = Weighted()
    model.calls.note = "an attribute makes PyTorch save through _rebuild_from_type_v2"
    torch.save(model.state_dict(keep_vars=True), FOLDER / "state_dict.pt")
    torch.save(model.fc.weight, FOLDER / "parameter.pt")
    torch.save(model.fc.weight.detach().as_subclass(Tagged), FOLDER / "subclass.pt")
    torch.save({}, FOLDER / "legacy.pt", _use_new_zipfile_serialization=False)


def save_arrays():
    values = np.arange(6).reshape(2, 3)
    np.save(FOLDER / "fortran.npy", np.asfortranarray(values.astype(">i4")))
    np.save(FOLDER / "bfloat16.npy", values.astype(ml_dtypes.bfloat16))
    names = ["bool", "uint8", "int8", "int16", "int32", "int64", "float16", "bfloat16", "float32", "float64"]
    tensors = {name: torch.tensor([[0, 1, 2]]).to(getattr(torch, name)) for name in names}
    safetensors.torch.save_file(tensors, FOLDER / "dtypes.safetensors", metadata={"format": "pt"})


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    save_programs()
    save_pickles()
    save_arrays()
