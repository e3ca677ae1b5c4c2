"""Times taper's jagged operators beside FBGEMM's, each as a model of one operator, after checking its answer.

example: scripts/torch-python bench/jagged.py --only dense
"""

import importlib
import statistics
import sys
from functools import partial

import torch

from single_operators import Arguments, parse_options, race, time_call

SEGMENTS, LONGEST, WIDTH = 1024, 64, 64
FEATURES = 32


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


def main() -> int:
    args = parse_options(__doc__)
    importlib.import_module("fbgemm_gpu")
    timers = {
        name: partial(time_call, getattr(torch.ops.fbgemm, name), arguments)
        for name, arguments in workloads().items()
    }
    return 0 if statistics.geometric_mean(race("jagged", "FBGEMM", timers, args)) <= 1 else 1


if __name__ == "__main__":
    sys.exit(main())
