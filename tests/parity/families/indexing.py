"""Reads and writes at indices that are data."""

import torch
import torch.nn.functional as F
from torch import nn

from case import case, f16, f32, i32, i64, mask


def scatter_reductions(x, index, source):
    kinds = ("sum", "prod", "mean", "amax", "amin")
    reduced = [
        x.scatter_reduce(0, index, source, kind, include_self=s) for kind in kinds for s in (True, False)
    ]
    return reduced, x.scatter(0, index, 7)


def slices_by_index(x, index, source):
    added = (
        x.index_add(1, index, source, alpha=2),
        x.index_reduce(1, index, source, "mean", include_self=False),
    )
    flat = x.take(-index), x.put(index, source[0], accumulate=True), x.take_along_dim(index[None], 1)
    return added, flat, x.index_fill(1, index - 5, 3)


def bags(table, indices, offsets, weights):
    modes = [
        F.embedding_bag(indices, table, offsets, mode=mode, padding_idx=p)
        for mode in ("sum", "mean", "max")
        for p in (None, 2)
    ]
    return modes, F.embedding_bag(indices, table, offsets, mode="sum", per_sample_weights=weights)


CASES = [
    case("embedding", nn.Embedding(10, 7), i64(2, 5, high=10), refuse=[(i64(2, 5, low=10, high=11),)]),
    case("negative", lambda x, i: x[i], f32(5, 3), i64(7, low=-5, high=5)),
    case("out_of_range", lambda x, i: x[i], f32(5), i64(2, high=5), refuse=[(f32(5), torch.tensor([0, -6]))]),
    case("separated", lambda x, i, j: x[i, :, j], f32(4, 3, 5), i64(2, 1, high=4), i64(6, high=5)),
    case("index_select", lambda x, i: x.index_select(1, i), f16(3, 6, 2), i32(4, high=6)),
    case("gather", lambda x, i: x.gather(1, i), f32(4, 6), i64(3, 9, high=6)),
    case("scatter_add", lambda x, i, v: x.scatter_add(0, i, v), f32(3, 4), i64(6, 4, high=3), f32(6, 4)),
    case("accumulate", lambda x, i, v: x.index_put((i,), v, True), f32(3), i64(9, high=3), f32(9)),
    case("masked_fill", lambda x, m: x.masked_fill(m, -torch.inf), f32(3, 4), mask(4)),
    case(
        "separated_write",
        lambda x, i, j, v: torch.ops.aten.index_put(x, [None, i, None, j], v, True),
        f32(2, 4, 3, 5),
        i64(6, low=-4, high=4),
        i64(6, high=5),
        f32(6, 2, 3),
    ),
    case("scatter_reduce", scatter_reductions, i32(4, 5), i64(6, 3, high=4), i32(7, 4)),
    case(
        "slices_by_index",
        slices_by_index,
        f32(3, 5),
        i64(4, high=5),
        f32(3, 4),
        refuse=[(f32(3, 5), i64(4, low=5, high=6), f32(3, 4))],
    ),
    case(
        "masks",
        lambda x, m: (
            x.masked_scatter(m, x * 2),
            m.nonzero(),
            torch.where(m),
            torch.nonzero_static(m, size=9),
        ),
        f32(2, 3, 4),
        mask(3, 4),
    ),
    case("one_hot", lambda i: F.one_hot(i, 3), i64(4, high=3), refuse=[(i64(4, low=3, high=4),)]),
    case("bags", bags, f32(9, 5), i64(8, high=9), torch.tensor([0, 3, 3, 7]), f32(8)),
]
