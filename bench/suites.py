"""The sets of models that are raced, and each model's folder of exports."""

import importlib
import logging
import sys
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.utils import _pytree as pytree

import zoo
from records import CACHE, ROOT

SUITES = ("models", "sweep")
# Of an output's norm. This catches a broken export; precision is for the tests.
TOLERANCE = 2e-3


class Case:
    """A model, the inputs that it is timed on, and eager PyTorch's answer."""

    def __init__(self, spec: zoo.Spec, folder: Path) -> None:
        self.spec, self.folder, self.inputs = spec, folder, spec.inputs[-1]
        with torch.inference_mode():
            self.answer = pytree.tree_leaves(spec.module(*self.inputs))

    def fingerprint(self) -> str:
        """Changes with the weights and inputs, and so tells when the exports are out of date."""
        checksum = 0
        for tensor in (*self.spec.module.parameters(), *self.inputs):
            checksum = zlib.crc32(tensor.detach().contiguous().numpy(), checksum)
        return f"{checksum:08x}"

    def is_current(self) -> bool:
        stamp = self.folder / "fingerprint"
        return stamp.exists() and stamp.read_text() == self.fingerprint()

    def require_answer(self, outputs: list[Tensor]) -> None:
        for got, want in zip(outputs, self.answer, strict=True):
            if got.shape != want.shape or not (got - want).norm() <= TOLERANCE * want.norm():
                raise ValueError(f"the answer for {self.folder.name} is not PyTorch's")


@dataclass
class Suite:
    name: str
    models: list[str]
    build: Callable[[str], zoo.Spec]

    def choose(self, names: list[str]) -> list[str]:
        if unknown := set(names) - set(self.models):
            sys.exit(f"error: no model {', '.join(sorted(unknown))}; there are: {', '.join(self.models)}")
        return names or self.models

    def case(self, model: str) -> Case:
        return Case(self.build(model), CACHE / self.name / model)


def load_suite(name: str) -> Suite:
    logging.disable(logging.WARNING)  # the model libraries have much to say
    if name == "models":
        return Suite(name, list(zoo.MODELS), zoo.build)
    sys.path.append(str(ROOT / "tests/sweep"))
    sweep = importlib.import_module("architectures")
    return Suite(name, list(sweep.ARCHITECTURES), sweep.build)
