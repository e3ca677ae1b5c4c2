"""einsum, and the products of vectors."""

import torch
import torch.nn.functional as F

from case import Size, case, f32, i32


def einsums(a, b):
    return [
        torch.einsum("b i j, b k j -> b i k", a, a),
        torch.einsum("...ij,jk", a, b),
        torch.einsum("bij,jk,kl->lb", a, b, b),
        torch.einsum("bij,bij->j", a, a[:, :1]),
        torch.einsum("ii->i", b),
        torch.einsum("ii", b),
    ]


def vectors(m, v):
    return v @ v, v.dot(v), m.mv(v), v.outer(v), m.addr(v, v, beta=2), v.addmv(m, v, alpha=3), m.cross(m.T, 1)


CASES = [
    case("einsum", einsums, f32(Size(2, 1, 5), 3, 4), f32(4, 4)),
    case(
        "tensors",
        lambda a, w: (
            torch.tensordot(a, w, ([1, 0], [2, 0])),
            a.inner(w),
            a.kron(w),
            F.bilinear(a[:, :3], a, w, a[:, 0]),
            a[0].addbmm(w.mT, w),
        ),
        f32(2, 4),
        f32(2, 3, 4),
    ),
    case(
        "integer_sums_widen",
        lambda m, v: (torch.einsum("ij,k->ik", m, v), torch.einsum("ij->i", m)),
        i32(2, 3),
        i32(4),
    ),
    case("vectors", vectors, i32(3, 3), i32(3)),
]
