"""Sparse matrices that a model makes and multiplies."""

import torch

from case import Size, case, f32, i64

ENTRIES = Size(12, 5, name="entries")
MATRIX = (i64(2, ENTRIES, high=4), f32(ENTRIES))


def of_matrix(function):
    return lambda at, values, x: function(torch.sparse_coo_tensor(at, values, (4, 5)), x)


def other_transposes(s, x):
    return s.T @ x, s.transpose(0, 1) @ x, s.permute(1, 0) @ x


def mv_and_addmm(s, x):
    return torch.mv(s, x[:, 0]), torch.addmm(x[:4], s, x, beta=2, alpha=3)


def inner_forms(at, values, x):
    aten = torch.ops.aten
    unchecked = aten._sparse_coo_tensor_unsafe(at, values, [4, 5])
    counted = aten._sparse_coo_tensor_with_dims_and_tensors(
        2, 0, [4, 5], at, values, dtype=torch.float32, layout=torch.sparse_coo, device=torch.device("cpu")
    )
    return aten._to_dense(aten._coalesce(unchecked)), counted @ x, aten._to_sparse(x.relu().T) @ x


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
    case("other_transposes", of_matrix(other_transposes), *MATRIX, f32(4, 3), core=False),
    case("mv_and_addmm", of_matrix(mv_and_addmm), *MATRIX, f32(5, 3), core=False),
    case("inner_forms", inner_forms, *MATRIX, f32(5, 3), core=False),
]
