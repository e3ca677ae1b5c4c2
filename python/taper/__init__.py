"""Runs PyTorch's exported models (.pt2) on the CPU, without PyTorch.

model = taper.load("model.pt2")
logits = model(images)
"""

from ._commands import build, check, compile, quantize, train
from ._model import Finding, Model, Port, load
from ._native import CacheFull, Cancelled, Error, NotFinite
from ._native import version as _version
from ._trainer import Evaluation, Trainer
from ._verify import Mismatch, verify

__version__ = _version
__all__ = [
    "CacheFull",
    "Cancelled",
    "Error",
    "Evaluation",
    "Finding",
    "Mismatch",
    "Model",
    "NotFinite",
    "Port",
    "Trainer",
    "build",
    "check",
    "compile",
    "load",
    "quantize",
    "train",
    "verify",
]
