"""Sparse matrices that a model makes and multiplies."""

import torch

from case import Size, case, f32, i64

ENTRIES = Size(12, 5, name="entries")
MATRIX = (i64(2, ENTRIES, high=4), f32(ENTRIES))


def of_matrix(function):
    return lambda at, values, x: function(torch.sparse_coo_tensor(at, values, (4, 5)), x)


CASES = [
    case("products", of_matrix(lambda s, x: (torch.sparse.mm(s, x), s @ x)), *MATRIX, f32(5, 3)),
    case("vector", of_matrix(torch.matmul), *MATRIX, f32(5), core=False),
    case("transposed", of_matrix(lambda s, x: (s.t() @ x, x.T @ s)), *MATRIX, f32(4, 3)),
    case(
        "addmm", of_matrix(lambda s, x: torch.sparse.addmm(x[:4], s, x, beta=2, alpha=3)), *MATRIX, f32(5, 3)
    ),
    case("scaled", of_matrix(lambda s, x: torch.mm((s * 2).coalesce(), x)), *MATRIX, f32(5, 3), core=False),
    case("to_dense", of_matrix(lambda s, x: s.to_dense() * x), *MATRIX, f32(5)),
    # The last column has no entry, so the infinite row takes no part.
    case(
        "absent_is_not_zero",
        of_matrix(lambda s, x: s @ (x / torch.arange(4, -1, -1)[:, None])),
        *MATRIX,
        f32(5, 3),
    ),
    case("from_dense", lambda a, x: torch.sparse.mm(a.relu().to_sparse(), x), f32(4, 5), f32(5, 3)),
]
