"""Linear algebra. Factors whose signs or order are arbitrary are compared through what they multiply to."""

import torch
from torch import linalg

from case import Size, case, f32, f64, i8


def positive(a):
    return a @ a.mT + torch.eye(a.size(-1))


def solvers(a, b):
    packed, pivots = linalg.lu_factor(a)
    return (
        linalg.solve(a, b),
        linalg.solve(a, b[..., 0]),
        linalg.solve(a, b.mT, left=False),
        linalg.lu_solve(packed, pivots, b, adjoint=True),
        linalg.solve_triangular(a, b, upper=True, unitriangular=True),
        linalg.inv(a),
        linalg.det(a),
        *linalg.slogdet(a),
        *linalg.lu(b),
    )


def symmetric(a, b):
    factor = linalg.cholesky(positive(a), upper=True)
    packed, pivots = linalg.ldl_factor(a + a.mT)
    values, vectors = linalg.eigh(a, UPLO="U")
    return (
        torch.cholesky_solve(b, factor, upper=True),
        torch.cholesky_inverse(factor, upper=True),
        linalg.cholesky_ex(a).info,
        linalg.ldl_solve(packed, pivots, b),
        pivots,
        values,
        vectors * values.unsqueeze(-2) @ vectors.mT,
    )


def orthogonal(a):
    u, values, vh = linalg.svd(a)
    count = values.size(-1)
    rebuilt = u[..., :count] * values.unsqueeze(-2) @ vh[..., :count, :]
    return values, rebuilt, u.mT @ u, vh @ vh.mT, *linalg.qr(a), *linalg.qr(a, "complete"), linalg.pinv(a)


def deficient(a):
    low = torch.cat([a, a * 2, a * 0], -1) @ torch.cat([a, a, a], -1).mT
    u, _, vh = linalg.svd(torch.cat([a, a * 0], -1), full_matrices=False)
    return (
        linalg.matrix_rank(low),
        linalg.pinv(low, hermitian=True),
        u.mT @ u,
        vh @ vh.mT,
        linalg.inv_ex(low * 0)[1],
    )


def unsymmetric(a):
    values, vectors = linalg.eig(a)
    residual = a.to(vectors.dtype) @ vectors - vectors * values.unsqueeze(-2)
    return (
        values.real.sort().values,
        values.imag.sort().values,
        residual.abs(),
        linalg.vector_norm(vectors, dim=-2),
    )


def norms(a):
    orders = ("fro", "nuc", 1, -1, 2, -2, torch.inf, -torch.inf)
    return [linalg.matrix_norm(a, p, (2, 0), True) for p in orders] + [linalg.cond(a, p) for p in orders]


def powers(a):
    chain = linalg.multi_dot([a[0, 0], a[0], a[1], a[0, :, :2]])
    return (
        linalg.matrix_exp(a * 3),
        linalg.matrix_power(a, 5),
        linalg.matrix_power(a, -2),
        chain,
        linalg.vander(a),
    )


CASES = [
    case("solvers", solvers, f64(Size(2, 3), 7, 7), f64(Size(2, 3), 7, 4)),
    case("symmetric", symmetric, f64(3, 12, 12), f64(3, 12, 2)),
    case("orthogonal", lambda a: orthogonal(a) + orthogonal(a.mT), f32(2, 9, 5)),
    case("deficient", deficient, f64(8, 2)),
    case("unsymmetric", unsymmetric, f64(6, 11, 11)),
    case("repeated_eigenvalues", lambda a: unsymmetric(a.double())[2:], i8(3000, 6, 6, low=-1, high=2)),
    case(
        "badly_scaled",
        lambda a, s: unsymmetric(a * 10**s / 10**s.mT)[:2],
        f64(4, 8, 8),
        f64(4, 8, 1, high=14),
    ),
    case("norms", norms, f32(3, 4, 4)),
    case("powers", powers, f64(2, 4, 4)),
    case("singular", lambda a: linalg.inv(a), f32(3, 3), refuse=[(torch.ones(3, 3),)]),
    case("indefinite", lambda a: linalg.cholesky(a), f32(1, 1, low=1, high=2), refuse=[(-torch.ones(1, 1),)]),
]
