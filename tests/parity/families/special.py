"""Special functions, across the ranges where taper changes its method, and at their poles."""

import torch
from torch import special

from case import case, f32, f64, i64

EDGES = torch.tensor([0.0, -0.0, 1, -1, 2, -3, 0.5, torch.inf, -torch.inf, torch.nan])

GAMMAS = (torch.lgamma, torch.digamma, lambda x: torch.polygamma(2, x), lambda x: special.zeta(3, x))
NORMALS = (special.erfcx, special.ndtr, special.log_ndtr, special.ndtri, special.entr)
BESSELS = (
    *(torch.i0, special.i0e, special.i1, special.i1e, special.airy_ai, special.spherical_bessel_j0),
    *(special.bessel_j0, special.bessel_j1, special.bessel_y0, special.bessel_y1),
    *(special.modified_bessel_k0, special.scaled_modified_bessel_k1),
)
POLYNOMIALS = [getattr(special, name) for name in dir(special) if "_polynomial_" in name]


def of_each(functions):
    return lambda x: [function(x) for function in functions]


def incomplete_gammas(a, step):
    x = a + step * a.sqrt()
    return torch.igamma(a, x), torch.igammac(a, x), torch.igamma(EDGES[:, None], EDGES)


CASES = [
    case("gammas", of_each((*GAMMAS, lambda x: torch.polygamma(1, x))), f64(200, low=-20, high=40)),
    case(
        "incomplete_gammas",
        lambda a, step: incomplete_gammas(10**a, step),
        f64(300, low=-2, high=7),
        f64(300),
    ),
    case("normals", lambda x: of_each(NORMALS)(x**5), f64(300, low=-2.2, high=2.2)),
    case("bessels", of_each(BESSELS), f32(300, low=-15, high=40)),
    case("edges", of_each(GAMMAS + NORMALS + BESSELS), EDGES),
    case("polynomials", lambda x, n: [p(x, n) for p in POLYNOMIALS], f64(20, 1), i64(30, low=-1, high=14)),
]
