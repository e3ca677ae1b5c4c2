"""Times models of one operator beside the library that defines it."""

import argparse
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch.utils import _pytree as pytree

from records import Table

ROUNDS = 3

Arguments = tuple[object, ...]
Function = Callable[..., object]
# Gives taper's milliseconds and the peer's. It may write into the folder.
Timer = Callable[[Path, argparse.Namespace], tuple[float, float]]


def tensors_in(tree: object) -> list[torch.Tensor]:
    return [leaf for leaf in pytree.tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


class Operator(torch.nn.Module):
    """One call. Its tensors are the model's inputs, and its other arguments are constants."""

    def __init__(self, function: Function, arguments: Arguments) -> None:
        super().__init__()
        self.function = function
        leaves, self.layout = pytree.tree_flatten(arguments)
        self.constants = [None if isinstance(leaf, torch.Tensor) else leaf for leaf in leaves]

    def forward(self, *tensors: torch.Tensor) -> list[torch.Tensor]:
        given = iter(tensors)
        leaves = [next(given) if constant is None else constant for constant in self.constants]
        return tensors_in(self.function(*pytree.tree_unflatten(leaves, self.layout)))


def export_and_check(taper: Path, operator: Operator, inputs: list[torch.Tensor], folder: Path) -> list[str]:
    """Returns the arguments that make taper run it."""
    model, given, answer = (str(folder / name) for name in ("model.pt2", "in.safetensors", "out.safetensors"))
    program = torch.export.export(operator, tuple(inputs))
    torch.export.save(program, model)
    save_file(dict(zip(program.graph_signature.user_inputs, inputs, strict=True)), given)
    subprocess.run([taper, "run", model, "-i", given, "-o", answer], check=True)
    ours = load_file(answer)
    for i, theirs in enumerate(operator(*inputs)):
        torch.testing.assert_close(ours[f"output_{i}"], theirs, rtol=1e-4, atol=1e-4)
    return [model, "-i", given]


def median_ms(call: Callable[[], object], seconds: float) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def best_in_turns(ours: Callable[[], float], theirs: Callable[[], float]) -> tuple[float, float]:
    own, peers = zip(*((ours(), theirs()) for _ in range(ROUNDS)), strict=True)
    return min(own), min(peers)


def time_call(
    function: Function, arguments: Arguments, folder: Path, args: argparse.Namespace
) -> tuple[float, float]:
    call = export_and_check(args.taper, Operator(function, arguments), tensors_in(arguments), folder)
    command = [args.taper, "bench", "--json", f"--threads={args.threads}", f"--seconds={args.seconds}", *call]
    return best_in_turns(
        lambda: json.loads(subprocess.check_output(command))["median_ms"],
        lambda: median_ms(lambda: function(*arguments), args.seconds),
    )


def parse_options(description: str | None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--taper", type=Path, default=Path("build/taper"))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=0.3, help=f"for each of {ROUNDS} turns of each side")
    parser.add_argument("--only", default="", metavar="REGEX", help="what a row's name must contain")
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    return args


def race(section: str, peer: str, timers: Mapping[str, Timer], args: argparse.Namespace) -> list[float]:
    """Gives taper's times over the peer's."""
    names = [name for name in timers if re.search(args.only, name)]
    if not names:
        sys.exit("error: no operator matches")
    table = Table("Operator", "taper (ms)", f"{peer} (ms)", "Ratio")
    ratios = []
    for name in names:
        with tempfile.TemporaryDirectory() as folder:
            ours, theirs = timers[name](Path(folder), args)
        ratios.append(ours / theirs)
        table.add(name, f"{ours:.3g}", f"{theirs:.3g}", f"{ratios[-1]:.2f}")
    note = f"taper takes {statistics.geometric_mean(ratios):.2f} of {peer}'s time (geometric mean)."
    table.finish(section, note, ("torch",))
    return ratios
