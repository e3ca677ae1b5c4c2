"""Times taper's jagged operators beside FBGEMM's, each as a model of one operator, after checking its answer.

example: scripts/torch-python bench/jagged.py --threads 1
"""

import argparse
import importlib
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch.utils import _pytree as pytree

SEGMENTS, LONGEST, WIDTH = 1024, 64, 64
FEATURES = 32
ROUNDS = 3

Arguments = tuple[object, ...]


def workloads() -> dict[str, Arguments]:
    """A batch of histories with up to LONGEST items, and as many samples of FEATURES sparse features."""
    torch.manual_seed(0)
    lengths = torch.randint(LONGEST + 1, (SEGMENTS,))
    offsets = torch.ops.fbgemm.asynchronous_complete_cumsum(lengths)
    values, dense = torch.randn(int(offsets[-1]), WIDTH), torch.randn(SEGMENTS, LONGEST, WIDTH)

    counts = torch.randint(20, (FEATURES * SEGMENTS,))
    bounds = torch.ops.fbgemm.asynchronous_complete_cumsum(counts)
    total = int(bounds[-1])
    ids = torch.randint(10**6, (total,))
    return {
        "jagged_to_padded_dense": (values, [offsets], [LONGEST], 0.0),
        "jagged_2d_to_dense": (values, offsets, LONGEST),
        "jagged_1d_to_dense": (ids, bounds, 16, 0),
        "dense_to_jagged": (dense, [offsets], len(values)),
        "jagged_dense_elementwise_add": (values, [offsets], dense),
        "jagged_dense_elementwise_mul": (values, [offsets], dense),
        "jagged_softmax": (values, offsets, LONGEST),
        "jagged_dense_bmm": (values, offsets, torch.randn(SEGMENTS, WIDTH, 32), LONGEST),
        "jagged_index_select": (values, lengths, torch.randint(SEGMENTS, (SEGMENTS,))),
        "asynchronous_inclusive_cumsum": (counts,),
        "asynchronous_exclusive_cumsum": (counts,),
        "asynchronous_complete_cumsum": (counts,),
        "offsets_range": (bounds[:-1].clone(), total),
        "segment_sum_csr": (1, bounds.int(), torch.randn(total)),
        "permute_1D_sparse_data": (torch.randperm(len(counts)).int(), counts, ids),
        "permute_2D_sparse_data": (torch.randperm(FEATURES).int(), counts.view(FEATURES, -1), ids),
    }


def tensors_in(tree: object) -> list[torch.Tensor]:
    return [leaf for leaf in pytree.tree_leaves(tree) if isinstance(leaf, torch.Tensor)]


class Operator(torch.nn.Module):
    """One call. Its tensors are the model's inputs, and its other arguments are constants."""

    def __init__(self, name: str, arguments: Arguments) -> None:
        super().__init__()
        self.function = getattr(torch.ops.fbgemm, name)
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


def fbgemm_ms(operator: Operator, arguments: Arguments, seconds: float) -> float:
    times: list[float] = []
    while len(times) < 3 or sum(times) < seconds:
        start = time.perf_counter()
        operator.function(*arguments)
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--taper", type=Path, default=Path("build/taper"))
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=0.3, help=f"for each of {ROUNDS} turns of each side")
    parser.add_argument("--only", default="", metavar="REGEX", help="what an operator's name must contain")
    args = parser.parse_args()
    importlib.import_module("fbgemm_gpu")
    torch.set_num_threads(args.threads)
    chosen = {name: arguments for name, arguments in workloads().items() if re.search(args.only, name)}
    if not chosen:
        parser.error("no operator matches")

    bench = [args.taper, "bench", "--json", f"--threads={args.threads}", f"--seconds={args.seconds}"]
    ratios = []
    print(f"{'':32}{'taper ms':>10}{'FBGEMM ms':>11}{'ratio':>7}")
    for name, arguments in chosen.items():
        operator = Operator(name, arguments)
        ours = theirs = float("inf")
        with tempfile.TemporaryDirectory() as folder:
            call = export_and_check(args.taper, operator, tensors_in(arguments), Path(folder))
            for _ in range(ROUNDS):
                ours = min(ours, json.loads(subprocess.check_output([*bench, *call]))["median_ms"])
                theirs = min(theirs, fbgemm_ms(operator, arguments, args.seconds))
        ratios.append(ours / theirs)
        print(f"{name:32}{ours:10.3f}{theirs:11.3f}{ratios[-1]:7.2f}", flush=True)
    mean = statistics.geometric_mean(ratios)
    print(f"{'geometric mean':53}{mean:7.2f}")
    return 0 if mean <= 1 else 1


if __name__ == "__main__":
    sys.exit(main())
