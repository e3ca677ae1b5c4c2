"""Times each ATen operator beside eager PyTorch at about a million elements, and lists the worst first.

A row is an operator in one dtype and layout. Its time is taper's over PyTorch's, and its memory is taper's
arena and scratch over the operands and results. Each answer is compared with PyTorch's.
"""

import argparse
import json
import logging
import re
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.utils import _pytree as pytree

from operator_calls import (
    FIRST_RESULT_ONLY,
    LAPACK_LIKE,
    LEFT_OUT,
    NOT_TIMED,
    VARIANTS,
    Data,
    Given,
    arguments_of,
    overload_named,
)
from records import Table
from single_operators import median_ms, tensors_in

MOST_TIME, MOST_MEMORY = 2, 4
RETRIES = 2  # of a row that seems too slow, since a turn is short
FORMS = [
    (torch.float32, "contiguous"),
    (torch.float32, "transposed"),
    (torch.float32, "channels-last"),
    (torch.bfloat16, "contiguous"),
    (torch.int64, "contiguous"),
    (torch.uint8, "contiguous"),
    (torch.uint8, "channels-last"),
]
# Tried in turn, until the results are finite.
RANGES = [(-3.0, 3.0), (0.05, 0.95), (1.5, 4.0)]


@dataclass
class Row:
    operator: str
    form: str
    ours: float
    theirs: float
    memory: float

    @property
    def time(self) -> float:
        return self.ours / self.theirs

    @property
    def excess(self) -> float:
        return max(self.time / MOST_TIME, self.memory / MOST_MEMORY)

    def cells(self) -> tuple[str, ...]:
        figures = (f"{self.ours:.3g}", f"{self.theirs:.3g}", f"{self.time:.2f}", f"{self.memory:.1f}")
        return (f"`{self.operator}`", self.form, *figures)


def make(description: Data | Given, dtype: torch.dtype, bounds: tuple[float, float]) -> Tensor:
    if isinstance(description, Given):
        made = description.make()
        return made.to(dtype) if made.is_floating_point() else made
    if not dtype.is_floating_point:
        return torch.randint(1, 100, description.shape, dtype=dtype)
    made = torch.empty(description.shape).uniform_(*bounds)
    return (made / made[0].numel() ** 0.5 if description.is_weight else made).to(dtype)


def stored_order(rank: int, layout: str) -> list[int]:
    """The dimensions from the outermost in memory."""
    order = list(range(rank))
    if layout == "transposed":
        return order[:-2] + order[-2:][::-1]
    return [0, *order[2:], 1] if layout == "channels-last" and rank > 2 else order


class Call(torch.nn.Module):
    """A model takes and gives contiguous tensors, so it gets its layout by permuting them."""

    def __init__(self, name: str, dtype: torch.dtype, layout: str, bounds: tuple[float, float]) -> None:
        super().__init__()
        self.overload = overload_named(name)
        self.leaves, self.tree = pytree.tree_flatten(arguments_of(name))
        schema = self.overload._schema.arguments
        self.named = [argument for argument in schema if argument.kwarg_only or argument.has_default_value()]
        self.kept = 1 if re.match(FIRST_RESULT_ONLY, name) else None
        self.places: list[int] = []
        self.inputs: list[Tensor] = []
        self.order: list[int] = []
        for at, leaf in enumerate(self.leaves):
            if isinstance(leaf, Data) and leaf.is_weight:
                self.register_buffer(f"weight_{at}", make(leaf, dtype, bounds))
            elif isinstance(leaf, Data | Given):
                made = make(leaf, dtype, bounds)
                self.order = self.order or stored_order(made.dim(), layout)
                self.places.append(at)
                self.inputs.append(self.stored(made).contiguous())

    def stored(self, x: Tensor) -> Tensor:
        return x.permute(self.order) if x.dim() == len(self.order) and not self.is_plain() else x

    def is_plain(self) -> bool:
        return self.order == sorted(self.order)

    def forward(self, *inputs: Tensor) -> list[Tensor]:
        leaves = [getattr(self, f"weight_{at}", leaf) for at, leaf in enumerate(self.leaves)]
        back = sorted(range(len(self.order)), key=self.order.__getitem__)
        for at, x in zip(self.places, inputs, strict=True):
            leaves[at] = x.permute(back) if x.dim() == len(back) and not self.is_plain() else x
        arguments = pytree.tree_unflatten(leaves, self.tree)
        # By position where it may be, since one argument is named "from".
        named = {a.name: arguments.pop(a.name) for a in self.named if a.name in arguments}
        results = tensors_in(self.overload(*arguments.values(), **named))
        return [self.stored(y) for y in results[: self.kept]]

    def eagerly(self) -> list[Tensor]:
        """A view costs PyTorch nothing until it is read, so here it is copied, as a model's outputs are."""
        given = {x.untyped_storage().data_ptr() for x in self.inputs}
        return [
            y.clone(memory_format=torch.contiguous_format)
            if y.untyped_storage().data_ptr() in given or y.is_conj()
            else y.contiguous()
            for y in self(*self.inputs)
        ]


def call_of(name: str, dtype: torch.dtype, layout: str) -> Call | None:
    """None if PyTorch does not take this dtype, or the row would repeat another."""
    for bounds in RANGES:
        torch.manual_seed(0)
        call = Call(name, dtype, layout, bounds)
        is_first = (dtype, layout) == FORMS[0]
        has_dtype = any(x.dtype == dtype for x in call.inputs)
        repeats = (dtype != torch.float32 and not has_dtype) or (layout != "contiguous" and call.is_plain())
        if repeats and not is_first:
            return None
        try:
            results = call(*(x.clone() for x in call.inputs))
        except (RuntimeError, TypeError, ValueError):
            if dtype == torch.float32 and is_first and bounds == RANGES[-1] and not takes_integers(name):
                raise
            continue
        if not dtype.is_floating_point or all(y.isfinite().all() for y in results) or bounds == RANGES[-1]:
            return call
    return None


def takes_integers(name: str) -> bool:
    return call_of(name, torch.int64, "contiguous") is not None


def as_finite_reals(x: Tensor) -> Tensor:
    return (torch.view_as_real(x) if x.is_complex() else x.float()).nan_to_num(0, 0, 0)


def require_answers(call: Call, file: Path, dtype: torch.dtype) -> None:
    ours = load_file(file)
    tolerance = 0.05 if dtype == torch.bfloat16 else 2e-3
    for at, want in enumerate(call.eagerly()):
        got, exact = (as_finite_reals(x) for x in (ours[f"output_{at}"], want))
        if got.shape != exact.shape or (got - exact).abs().sum() > tolerance * exact.abs().sum():
            raise ValueError(f"output {at} is not PyTorch's")


def measure(name: str, call: Call, dtype: torch.dtype, args: argparse.Namespace) -> tuple[float, ...]:
    with tempfile.TemporaryDirectory() as folder:
        model, given, answer = (Path(folder) / file for file in ("model.pt2", "in", "out"))
        program = torch.export.export(call, tuple(call.inputs))
        program.example_inputs = None
        torch.export.save(program, model)
        save_file(dict(zip(program.graph_signature.user_inputs, call.inputs, strict=True)), given)
        options: list[str | Path] = [model, "-i", given, f"--threads={args.threads}"]
        subprocess.run([args.taper, "run", *options, "-o", answer], check=True)
        is_random = torch.Tag.nondeterministic_seeded in call.overload.tags and "attention" not in name
        if not is_random and not re.match(LAPACK_LIKE, name):  # their signs are arbitrary
            require_answers(call, answer, dtype)
        ours, theirs = [], []
        for _ in range(1 + RETRIES):
            bench = [args.taper, "bench", *options, "--json", f"--seconds={args.seconds}"]
            timing = json.loads(subprocess.check_output(bench))
            ours.append(timing["median_ms"])
            theirs.append(median_ms(call.eagerly, args.seconds))
            if not MOST_TIME < min(ours) / min(theirs) < 2 * MOST_TIME:
                break
    operands = sum(x.nbytes for x in (*call.inputs, *call.buffers(), *call.eagerly()))
    return min(ours), min(theirs), timing["working_bytes"] / operands


def rows_of(name: str, args: argparse.Namespace, failures: list[str]) -> Iterator[Row]:
    for dtype, layout in FORMS:
        form = f"{str(dtype).removeprefix('torch.')}, {layout}"
        try:
            if (
                re.search(args.form, form)
                and not re.match(LEFT_OUT, f"{name} {form}")
                and (call := call_of(name, dtype, layout))
            ):
                yield Row(name, form, *measure(name, call, dtype, args))
        except Exception as error:
            failures.append(f"{name} ({form}): {type(error).__name__}: {' '.join(str(error).split())[:200]}")
            print(failures[-1], file=sys.stderr)


def operator_names(taper: Path) -> list[str]:
    listed = [row["name"] for row in json.loads(subprocess.check_output([taper, "ops", "--json"]))]
    names = [name.removeprefix("aten::") for name in listed if name.startswith("aten::")]
    return sorted([*VARIANTS, *(name for name in names if not re.match(NOT_TIMED, name))])


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--taper", type=Path, default=Path("build/taper"))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=0.01, help="of a turn, which is three calls or more")
    parser.add_argument("--only", default="", metavar="REGEX", help="what an operator's name must contain")
    parser.add_argument("--form", default="", metavar="REGEX", help="the same for its dtype and layout")
    return parser.parse_args()


def report(rows: list[Row]) -> None:
    worst = {row.operator: row for row in sorted(rows, key=lambda row: row.excess)}
    table = Table("Operator", "Worst form", "taper (ms)", "PyTorch (ms)", "Time", "Memory")
    over = sorted((row for row in worst.values() if row.excess > 1), key=lambda row: -row.excess)
    ordinary = [row for row in over if not re.match(LAPACK_LIKE, row.operator)]
    for row in ordinary:
        table.add(*row.cells())
    note = (
        f"Over {len(rows):,} rows of {len(worst)} operators and uses, taper's median time is "
        f"{statistics.median(row.time for row in rows):.2f} of PyTorch's. {len(ordinary)} have a row over "
        f"{MOST_TIME} times its time or {MOST_MEMORY} times their operands' memory, and so do "
        f"{len(over) - len(ordinary)} LAPACK-like ones, which are not listed."
    )
    table.finish("operators", note, ("torch",))


def main() -> int:
    args = parse_options()
    logging.disable(logging.WARNING)
    torch.set_num_threads(args.threads)
    torch.set_grad_enabled(False)
    rows: list[Row] = []
    failures: list[str] = []
    for name in operator_names(args.taper):
        for row in rows_of(name, args, failures) if re.search(args.only, name) else ():
            print(*row.cells(), sep=" | ", file=sys.stderr)
            rows.append(row)
    if not rows:
        sys.exit("error: no operator matches")
    report(rows)
    print(*(f"FAIL {failure}" for failure in failures), sep="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
