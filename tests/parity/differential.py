"""Compares taper with PyTorch on random programs, and shrinks each failure to a few lines.

Exporting is slow, so the programs of a group share one export. A seed fixes its program, whether that has a
dynamic size, and whether it is decomposed. Each program gets one of these verdicts:

  right      its outputs and gradients agree with eager PyTorch's
  unstable   they differ only where PyTorch's own change once each inexact step is off by a rounding
  pytorch    PyTorch cannot export it, or its exported module disagrees with eager PyTorch too
  refused    taper gave an error
  wrong      anything else, crashes included
"""

import argparse
import collections
import contextlib
import io
import logging
import math
import re
import shlex
import sys
import tempfile
import traceback
import warnings
from dataclasses import dataclass, field
from pathlib import Path

import torch
from safetensors.torch import load_file

from modes import GRADIENT_SLACK, Failure, Refusal, call, require_close, wrong_elements
from oracle import save
from random_program import Program, draw

GROUP = 25
JITTERED_RUNS = 24
MOST_REFUSED = 0.002
EAGER_ERRORS = (RuntimeError, IndexError, ValueError, TypeError, NameError, ZeroDivisionError)


def is_dynamic(seed):
    return seed // GROUP % 5 == 1


def is_decomposed(seed):
    return seed // GROUP % 6 == 2


def is_input(name):
    return name.startswith("x")


class Together(torch.nn.Module):
    """Independent programs as one model."""

    def __init__(self, programs):
        super().__init__()
        self.parts = [(program, program.function()) for program in programs]
        for program in programs:
            for name, tensor in program.tensors().items():
                if not is_input(name):
                    self.register_buffer(f"p{program.seed}{name}", tensor)

    def forward(self, *inputs):
        inputs, outputs = list(inputs), []
        for program, function in self.parts:
            names = [source.name for source in program.sources]
            outputs += function(
                *(inputs.pop(0) if is_input(n) else getattr(self, f"p{program.seed}{n}") for n in names)
            )
        return outputs


def inputs_of(program, rows=None):
    return [tensor for name, tensor in program.tensors(rows).items() if is_input(name)]


def export(programs):
    sources = [source for program in programs for source in program.sources if is_input(source.name)]
    shapes = tuple({0: torch.export.Dim.AUTO} if source.dynamic else None for source in sources)
    examples = tuple(source.make() for source in sources)
    with contextlib.redirect_stderr(io.StringIO()):
        exported = torch.export.export(
            Together(programs), examples, dynamic_shapes=(shapes,) if any(shapes) else None
        )
        return exported.run_decompositions() if is_decomposed(programs[0].seed) else exported


@dataclass
class Call:
    """One program's part in a call of the model."""

    program: Program
    rows: int | None = None
    cotangents: dict = field(
        default_factory=dict
    )  # by the place among its outputs; with any, it takes gradients

    def answers(self, run=None, jitter=None):
        """Its outputs, or its inputs' gradients. `run` stands in for eager PyTorch."""
        tensors = self.program.tensors(self.rows)
        inputs = [tensor for name, tensor in tensors.items() if is_input(name)]
        leaves = [x.requires_grad_() for x in inputs if x.is_floating_point() and self.cotangents]
        if run:
            outputs = run(*(x.clone() for x in inputs))
        else:
            variables = self.program.run(tensors, jitter)
            outputs = [variables[name] for name in self.program.outputs]
        if not self.cotangents:
            return outputs
        cotangents = [jitter(c) if jitter else c for c in self.cotangents.values()]
        chosen = [outputs[at] for at in self.cotangents]
        return torch.autograd.grad(chosen, leaves, cotangents, materialize_grads=True)

    def is_valid(self):
        try:
            answers = self.answers()
        except EAGER_ERRORS:
            return False
        return not self.cotangents or all(gradient.isfinite().all() for gradient in answers)


def gradient_call(program):
    """Right formulas for a gradient may differ on infinities, so it is taken only where all is moderate."""
    tensors = program.tensors()
    for name, tensor in tensors.items():
        tensor.requires_grad_(is_input(name) and tensor.is_floating_point())
    try:
        variables = program.run(tensors)
    except EAGER_ERRORS:
        return Call(program)
    if not all((value.detach().double().abs() < 1e4).all() for value in variables.values()):
        return Call(program)
    generator = torch.Generator().manual_seed(program.seed)
    outputs = [variables[name] for name in program.outputs]
    made = Call(program)
    for at, y in enumerate(outputs):
        if y.requires_grad:
            made.cotangents[at] = torch.randn(y.shape, generator=generator).to(y.dtype)
    return made if made.is_valid() else Call(program)


def holds(guard, scope):
    try:
        return eval(guard, scope | {"torch": torch, "math": math})
    except ZeroDivisionError:
        return False


def resized_calls(programs, exported):
    """Each program at its other size, if the export's conditions and eager PyTorch allow that."""
    user_inputs = exported.graph_signature.user_inputs
    recorded = [
        node.meta["val"] for node in exported.graph.find_nodes(op="placeholder") if node.name in user_inputs
    ]
    inputs = [x for program in programs for x in inputs_of(program)]
    calls, start = [], 0
    for program in programs:
        own = inputs_of(program, program.other_rows)
        scope = {"L": {"inputs": inputs[:start] + own + inputs[start + len(own) :]}}
        allowed = Call(program, program.other_rows).is_valid()
        for x, fake in zip(own, recorded[start:], strict=False):
            if x.shape != inputs[start].shape:
                size = fake.shape[0]
                bounds = isinstance(size, torch.SymInt) and exported.range_constraints.get(size.node.expr)
                allowed &= bool(bounds) and (bounds.lower <= max(len(x), 2)) and (len(x) <= bounds.upper)
            start += 1
        allowed = allowed and all(holds(guard, scope) for guard in exported._guards_code)
        calls.append(Call(program, program.other_rows if allowed else None))
    return calls


def jittered(x):
    """Each element moves by up to two roundings, so that a tie or an integer can fall either way."""
    if not x.is_floating_point():
        return x
    noise = torch.empty_like(x, dtype=torch.float64).uniform_(-2, 2) * torch.finfo(x.dtype).eps
    return (x.double() * (1 + noise)).to(x.dtype)


def disagreement(got, want, slack):
    try:
        for at, (ours, theirs) in enumerate(zip(got, want, strict=True)):
            require_close(f"result {at}", ours, theirs.detach(), slack)
    except Failure as failure:
        return str(failure)
    return None


def is_unstable(made, got, want, slack):
    """Whether rounding alone moves each wrong element, or its tensor's shape, in PyTorch too."""
    torch.manual_seed(0)
    runs = []
    for _ in range(JITTERED_RUNS):
        with contextlib.suppress(*EAGER_ERRORS):
            runs.append(made.answers(jitter=jittered))
    for at, (ours, theirs) in enumerate(zip(got, want, strict=True)):
        if any(run[at].shape != theirs.shape for run in runs):
            continue
        if ours.shape != theirs.shape or ours.dtype != theirs.dtype:
            return False
        wrong = wrong_elements(ours, theirs.detach(), slack)
        for run in runs:
            wrong &= ~wrong_elements(run[at].detach(), theirs.detach(), slack / 2)
        if wrong.any():
            return False
    return True


def judge(made, got):
    """A verdict and its reason."""
    want, slack = made.answers(), GRADIENT_SLACK if made.cotangents else 1
    if made.cotangents:
        # A gradient is no more exact than the narrowest dtype on its way.
        dtypes = {x.dtype for x in made.program.run(made.program.tensors()).values() if x.is_floating_point()}
        narrowest = max(dtypes, key=lambda dtype: torch.finfo(dtype).eps)
        got, want = ([x.to(narrowest) for x in side] for side in (got, want))
    why = disagreement(got, want, slack)
    if not why:
        return "right", ""
    kind = "gradient" if made.cotangents else "output" if made.rows is None else "output at the other size"
    why = f"{kind}: {why}"
    if is_unstable(made, got, want, slack):
        return "unstable", why
    # Such as gelu(inf), which only oneDNN makes a NaN.
    with torch.backends.mkldnn.flags(enabled=False):
        plain = [x.to(y.dtype) for x, y in zip(made.answers(), want, strict=True)]
    if not disagreement(got, plain, slack):
        return "pytorch", why
    try:
        exported = made.answers(run=export([made.program]).module())
        exported = (
            [x.to(y.dtype) for x, y in zip(exported, want, strict=True)] if made.cotangents else exported
        )
    except Exception as error:
        return "pytorch", f"its exported module fails: {summary(error)}"
    return ("pytorch" if disagreement(exported, want, slack) else "wrong"), why


def summary(error):
    return " ".join(str(error).split())[:300]


def ask_taper(taper, folder, names, calls):
    """Each call's outputs, or if any has cotangents, its gradients."""
    inputs = [x for made in calls for x in inputs_of(made.program, made.rows)]
    save(dict(zip(names, inputs, strict=True)), folder / "in.safetensors")
    cotangents, outputs, gradients, names, first = {}, [], [], list(names), 0
    for made in calls:
        cotangents |= {f"output_{first + at}": cotangent for at, cotangent in made.cotangents.items()}
        outputs.append([f"output_{first + at}" for at in range(len(made.program.outputs))])
        own = [(names.pop(0), x) for x in inputs_of(made.program)]
        gradients.append([name for name, x in own if x.is_floating_point()])
        first += len(made.program.outputs)
    files = [folder / "model.pt2", "-i", folder / "in.safetensors", "-o", folder / "got.safetensors"]
    if cotangents:
        save(cotangents, folder / "cot.safetensors")
        call(*taper, "grad", *files, "--cotangents", folder / "cot.safetensors")
    else:
        call(*taper, "run", *files)
    got = load_file(folder / "got.safetensors")
    return [[got[name].clone() for name in keys] for keys in (gradients if cotangents else outputs)]


def check_together(taper, programs, folder):
    exported = export(programs)
    exported.example_inputs = None
    torch.export.save(exported, folder / "model.pt2")
    rounds = [[Call(program) for program in programs], [gradient_call(program) for program in programs]]
    if is_dynamic(programs[0].seed):
        rounds.append(resized_calls(programs, exported))
    verdicts = dict.fromkeys(programs, ("right", ""))
    for number, calls in enumerate(rounds):
        asked = [number == 0 or bool(made.cotangents) or made.rows is not None for made in calls]
        answers = ask_taper(taper, folder, exported.graph_signature.user_inputs, calls) if any(asked) else []
        for made, got, is_asked in zip(calls, answers, asked, strict=False):
            if is_asked and verdicts[made.program][0] == "right":
                verdicts[made.program] = judge(made, got)
    return verdicts


def check(taper, programs, folder):
    """A verdict for each. What fails as a whole is split, at the program that the error names if it does."""
    try:
        return check_together(taper, programs, folder) if programs else {}
    except Refusal as refusal:
        verdict, report = ("refused", str(refusal)), str(refusal)
    except Failure as crash:
        verdict, report = ("wrong", str(crash)), ""
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        if not any("torch/export" in frame.filename for frame in frames):
            raise
        verdict, report = ("pytorch", f"it cannot be exported: {summary(error)}"), traceback.format_exc()
    if len(programs) == 1:
        return {programs[0]: verdict}
    named = re.search(r"program_(\d+)\.py", report)
    first = [p for p in programs if named and p.seed == int(named[1])] or programs[: len(programs) // 2]
    return check(taper, first, folder) | check(taper, [p for p in programs if p not in first], folder)


def shrink(taper, program, verdict, folder):
    for smaller in program.simplifications():
        if inputs_of(smaller) and Call(smaller).is_valid():
            found = check(taper, [smaller], folder)[smaller]
            if found[0] == verdict[0]:
                return shrink(taper, smaller, found, folder)
    return program, verdict


def parse_arguments():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--taper", default="build/taper", help="the command")
    parser.add_argument("--first", type=int, default=0, metavar="SEED")
    parser.add_argument("--count", type=int, default=750)
    parser.add_argument("--seeds", type=int, nargs="+", help="only these")
    parser.add_argument("--show", nargs="+", default=["wrong", "refused"], metavar="VERDICT", help="to print")
    parser.add_argument("--no-shrink", action="store_true")
    return parser.parse_args()


def main():
    args = parse_arguments()
    warnings.simplefilter("ignore")
    logging.disable(logging.CRITICAL)
    torch.set_num_threads(1)
    taper, groups, counts = shlex.split(args.taper), collections.defaultdict(list), collections.Counter()
    for seed in args.seeds or range(args.first, args.first + args.count):
        groups[seed // GROUP].append(seed)
    with tempfile.TemporaryDirectory() as scratch:
        for seeds in groups.values():
            programs = [draw(seed, is_dynamic(seed)) for seed in seeds]
            for program, verdict in check(taper, programs, Path(scratch)).items():
                counts[verdict[0]] += 1
                if verdict[0] not in args.show:
                    continue
                if not args.no_shrink:
                    program, verdict = shrink(taper, program, verdict, Path(scratch))
                form = ", decomposed" if is_decomposed(program.seed) else ""
                print(
                    f"{verdict[0]} (seed {program.seed}{form}): {verdict[1]}\n{program.describe()}",
                    flush=True,
                )
    print(
        ", ".join(f"{counts[name]} {name}" for name in ("right", "unstable", "pytorch", "refused", "wrong"))
    )
    return 1 if counts["wrong"] or counts["refused"] > MOST_REFUSED * counts.total() else 0


if __name__ == "__main__":
    sys.exit(main())
