"""Measures what a call from Python adds to the same call from C++, on the race's smallest model."""

import json
import statistics
import subprocess
import sys
import tempfile
import timeit
from collections.abc import Callable
from pathlib import Path

import numpy
import torch

import taper
from records import Table
from zoo import mlp

LIMIT_US = 3
ROUNDS = 15
TOOL = Path(taper.__file__).parent / "bin" / "taper"


def native_us(model: Path, inputs: Path) -> float:
    command = [str(TOOL), "bench", str(model), "-i", str(inputs), "--threads=1", "--seconds=0.2", "--json"]
    return float(json.loads(subprocess.check_output(command))["median_ms"]) * 1e3


def python_us(call: Callable[[], object]) -> float:
    calls = 100
    return statistics.median(timeit.repeat(call, number=calls, repeat=500)) / calls * 1e6


def main() -> int:
    spec = mlp()
    tensor = spec.inputs[-1][0]
    array = tensor.numpy()
    with tempfile.TemporaryDirectory() as folder:
        path, inputs = Path(folder, "mlp.pt2"), Path(folder, "x.npy")
        torch.export.save(torch.export.export(spec.module, spec.inputs[0], dynamic_shapes=spec.dynamic), path)
        numpy.save(inputs, array)
        model = taper.load(path, threads=1)
        calls = {
            "NumPy array": lambda: model(array),
            "NumPy array, by name": lambda: model(input=array),
            "PyTorch tensor": lambda: model(tensor),
        }
        # In turns, so that a change in the machine's speed reaches all alike.
        rounds = [[native_us(path, inputs), *map(python_us, calls.values())] for _ in range(ROUNDS)]
    table = Table("Input", "Added (µs)")
    added = [statistics.median(times[at + 1] - times[0] for times in rounds) for at in range(len(calls))]
    for name, microseconds in zip(calls, added, strict=True):
        table.add(name, f"{microseconds:.2f}")
    native = statistics.median(times[0] for times in rounds)
    table.finish("python_call", f"The call from C++ takes {native:.2f} µs.")
    return 0 if max(added) < LIMIT_US else 1


if __name__ == "__main__":
    sys.exit(main())
