"""Operators that rearrange elements."""

import torch
import torch.nn.functional as F

from case import Size, case, f32, i32, i64


def stacks(v, m):
    joined = torch.vstack([v, m]), torch.hstack([m, m]), torch.dstack([v, v]), torch.column_stack([v, m.t()])
    grids = torch.meshgrid(v, v[:2], indexing="xy"), torch.cartesian_prod(v, v), torch.broadcast_tensors(v, m)
    padded = torch.block_diag(v, m), torch.nn.utils.rnn.pad_sequence([v, v[:1]], padding_side="left")
    return joined, grids, padded


def diagonals(x):
    embedded = torch.diag_embed(x, -1, 2, 0), x[0].diag(2), x.diagonal_scatter(x[0, :2], 1)
    indices = [f(4, 6, offset) for f in (torch.tril_indices, torch.triu_indices) for offset in (-2, 1, 9)]
    return embedded, indices, x.clone().fill_diagonal_(5, wrap=True), torch.eye(2, 3), (x > 0).tril()


def spaced(end):
    ranges = torch.linspace(-1, end, 7), torch.logspace(0, 2, 4, 3), torch.linspace(0, 1, 1)
    truncated = [torch.arange(0, 4, 1.9, dtype=dtype) for dtype in (torch.int32, torch.int64)]
    windows = torch.hann_window, torch.hamming_window, torch.blackman_window, torch.bartlett_window
    windows += (torch.kaiser_window,)
    return ranges, truncated, [(window(8), window(5, False), window(1)) for window in windows]


CASES = [
    case("permute_reshape", lambda x: x.permute(2, 0, 1).reshape(4, -1), f32(2, 3, 4)),
    case("slices", lambda x: (x[1:, ::2], x[-1], x[..., -100:2], x[:, 5:2]), f32(4, 7, 3)),
    case("squeeze_expand", lambda x: x.squeeze(1).unsqueeze(0).expand(3, -1, -1) + 1, f32(2, 1, 5)),
    case("split_chunk", lambda x: (x.split([1, 4, 2], 1), x.chunk(3), x.unbind(0)), i32(4, 7)),
    case("cat_stack", lambda x, y: (torch.cat([x, y, x], 1), torch.stack([x, x], -1)), f32(3, 2), i64(3, 4)),
    case("flip_roll_repeat", lambda x: (x.flip(0), x.roll(2, 1), x.repeat(2, 1, 2)), f32(3, 5)),
    case("pad", lambda x: (F.pad(x, (1, 2, -1, 1), value=3), F.pad(x, (2, 1), "reflect")), f32(2, 4, 5)),
    case("triangles", lambda x: (x.tril(-1), x.triu(1), x.diagonal(1)), f32(4, 6)),
    case("as_strided", lambda x: (x + 1).as_strided((3, 3), (2, 1), 1), f32(12)),
    case("input_is_output", lambda x: (x, x.t(), x), f32(2, 3)),
    case(
        "numpy_names",
        lambda x: (
            x.movedim((0, 1), (2, 0)),
            x.mH,
            x[0].T,
            x.swapaxes(0, 2),
            x.ravel(),
            torch.atleast_3d(x[0, 0]),
            x.sum_to_size(3, 1),
            x[0, 0, 0].sum_to_size(()),
        ),
        i32(2, 3, 4),
    ),
    case(
        "uneven_splits",
        lambda x: (x.tensor_split(3), x.tensor_split([3, 1, -1], 1), x.hsplit(2)),
        f32(Size(7, 10), 4),
    ),
    case("adjoint", lambda x: torch.view_as_real(torch.view_as_complex(x).mH * 2), f32(3, 4, 2)),
    case("stacks", stacks, f32(3), i64(2, 3)),
    case(
        "shuffles",
        lambda x: (
            F.pixel_shuffle(x, 2),
            F.pixel_unshuffle(x, 2),
            F.channel_shuffle(x, 2),
            x.rot90(-1, (3, 1)),
            x.roll((-7, 1), (2, 0)),
            x.tile(2),
            x.repeat_interleave(2, 1),
        ),
        f32(Size(2, 3), 8, 4, 6),
    ),
    case(
        "repeats_are_data",
        lambda x, n: x.repeat_interleave(n, 0),
        f32(5, 2),
        i64(5, high=3),
        refuse=[(f32(5, 2), torch.tensor([2, -1, 1, 1, 1]))],
    ),
    case(
        "pad_and_crop",
        lambda x: [F.pad(x, (3, -2, -1, 2), mode) for mode in ("reflect", "replicate", "circular")],
        i32(2, Size(4, 6), 6),
    ),
    case("diagonals", diagonals, f32(7, 3)),
    case("spaced", spaced, f32()),
]
