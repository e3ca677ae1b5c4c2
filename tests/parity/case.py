"""The words that cases are written in.

    case("add", lambda x, y: x + y, f32(3, 4), i64(4))
    case("conv", nn.Conv2d(3, 4, 3), f32(Size(2, 1, 5), 3, 8, 8))
    case("halves", lambda x: x.view(2, -1), f32(Size(8, 4)), refuse=[(f32(7),)])

Inputs may be nested in tuples, lists and dicts. Whatever is not a description is passed as it is.
"""

import contextlib
import functools
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import nn


class Size:
    """A dynamic dimension, with its size in each call. The model is exported at the first."""

    def __init__(self, *sizes, name=None, min=None, max=None):
        self.sizes = sizes
        self.dim = torch.export.Dim(name, min=min, max=max) if name else torch.export.Dim.DYNAMIC

    def at(self, call):
        return self.sizes[call % len(self.sizes)]


class Integer(Size):
    """A Python int that stays an input of the exported model."""

    def calls(self):
        return len(self.sizes)

    def make(self, call):
        return self.at(call)

    def dynamic_shape(self):
        return self.dim


class Random:
    """A tensor: normal floats or small integers, or uniform in [low, high) where those are given."""

    def __init__(self, dtype, *shape, low=None, high=None):
        self.dtype, self.shape, self.low, self.high = dtype, shape, low, high

    def calls(self):
        return max((len(size.sizes) for size in self.shape if isinstance(size, Size)), default=1)

    def make(self, call):
        shape = [size.at(call) if isinstance(size, Size) else size for size in self.shape]
        if self.dtype == torch.bool:
            return torch.rand(shape) < 0.5
        if self.dtype.is_complex:
            return torch.randn(shape, dtype=self.dtype)
        if not self.dtype.is_floating_point:
            low, high = (-9, 10) if self.high is None else (self.low or 0, self.high)
            return torch.randint(low, high, shape).to(self.dtype)
        if self.high is None:
            return torch.randn(shape, dtype=torch.float64).to(self.dtype)
        return torch.empty(shape, dtype=torch.float64).uniform_(self.low or 0, self.high).to(self.dtype)

    def dynamic_shape(self):
        return {i: size.dim for i, size in enumerate(self.shape) if isinstance(size, Size)}


f64 = functools.partial(Random, torch.float64)
f32 = functools.partial(Random, torch.float32)
f16 = functools.partial(Random, torch.float16)
bf16 = functools.partial(Random, torch.bfloat16)
c64 = functools.partial(Random, torch.complex64)
i64 = functools.partial(Random, torch.int64)
i32 = functools.partial(Random, torch.int32)
i16 = functools.partial(Random, torch.int16)
i8 = functools.partial(Random, torch.int8)
u8 = functools.partial(Random, torch.uint8)
mask = functools.partial(Random, torch.bool)


def module(forward, **parts):
    """A module of layers, parameters and buffers (plain tensors). `forward` gets it first."""
    made = type("Model", (nn.Module,), {"forward": forward})()
    for name, part in parts.items():
        if type(part) is torch.Tensor:
            made.register_buffer(name, part)
        else:
            setattr(made, name, part)
    return made


def prepared(model, prepare):
    """A module that `prepare` changes, as by quantising it, once its weights are seeded."""
    model.prepare = prepare
    return model


@dataclass
class Case:
    name: str
    model: nn.Module
    args: tuple
    kwargs: dict
    refuse: tuple  # lists of arguments that PyTorch refuses, and so must taper
    slack: float  # on the tolerance, for deep models, which sum many roundings
    export_context: Callable
    core: bool  # False where run_decompositions() does not keep the model's meaning
    edit: Callable | None  # changes the exported program, into one that means the same


def case(
    name,
    model,
    *args,
    kwargs=None,
    refuse=(),
    slack=1.0,
    export_context=contextlib.nullcontext,
    core=True,
    edit=None,
):
    """`model` is a module or a lambda. A module's weights are replaced by seeded ones."""
    model = model if isinstance(model, nn.Module) else module(staticmethod(model))
    return Case(name, model, args, kwargs or {}, tuple(refuse), slack, export_context, core, edit)
