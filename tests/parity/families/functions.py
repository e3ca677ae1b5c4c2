"""Elementary functions, the parts of floats, bit operations and the less common activations."""

import torch
import torch.nn.functional as F

from case import bf16, case, f16, f32, f64, i8, i32, i64, u8

NAN, INF = float("nan"), float("inf")
EDGES = torch.tensor([NAN, INF, -INF, 0.0, -0.0, 1.0, -1.0, 0.5, -0.9999, 1.001, 1e-6, 8.0, -89.0, 1e25])


def each(*functions):
    return lambda *args: [function(*args) for function in functions]


def exactly(x):
    """As integers, which are compared with no tolerance."""
    mantissa, exponent = x.frexp()
    return (mantissa.double() * 2**53).nan_to_num(0, 1, -1).long(), exponent, x.signbit() & ~x.isnan()


CASES = [
    case(
        "circular_and_hyperbolic",
        each(torch.asin, torch.arccos, torch.atan, torch.sinh, torch.cosh, torch.asinh, torch.acosh),
        EDGES,
    ),
    case(
        "inverses",
        each(torch.tan, torch.atanh, torch.erfinv, torch.erfc, torch.sinc, torch.logit, torch.exp2),
        f64(200, low=-1, high=1),
    ),
    case(
        "whole_logarithms",
        lambda x, y: (x.log2().floor().long(), y.log10().floor().long(), x.log2().ceil().long()),
        2.0 ** torch.arange(-40, 40),
        10.0 ** torch.arange(10),
    ),
    case(
        "pairs_of_edges",
        each(torch.atan2, torch.hypot, torch.xlogy, torch.logaddexp, torch.fmax, torch.isclose),
        EDGES[:, None].clone(),
        EDGES,
    ),
    case(
        "neighbouring_floats",
        lambda x, y: [exactly(x.to(t).nextafter(y.to(t))) for t in (torch.float32, torch.bfloat16)],
        EDGES[:, None].clone(),
        EDGES,
    ),
    case(
        "float_parts",
        lambda x, n: (x.ldexp(n), x.nan_to_num(neginf=-3), x.sign(), x.frac(), x.copysign(n), x.isfinite()),
        EDGES,
        i32(14),
    ),
    case(
        "integers",
        lambda a, b, u: (a.gcd(b), a.lcm(b), a << b, a >> b, u >> 3, u << 5),
        i8(60),
        i8(60),
        u8(60, high=256),
    ),
    case(
        "bytes",
        lambda a, b, x: (
            [a + b, a - b, a * b, -a, a.abs(), a & b, a | b, a ^ b, ~a, a << b % 11, a >> b % 11, a + 300],
            [a < b, a >= 200, a == b, a.where(a > 99, b), a.clamp(9, 99), a.sign(), a / 7, (x * 1e3).byte()],
            [a.sum(0), a.amax(1), a.amin(), a.argmin(1), a.median(), (a > 250).any(1), a.count_nonzero()],
        ),
        u8(9, 600, high=256),
        u8(600, high=256),
        f32(600, low=0, high=0.25),
    ),
    case(
        "blends",
        lambda x, y, w: (x.lerp(y, w), x.addcmul(y, w, value=2), x.addcdiv(y, w), x.round(decimals=1)),
        f32(4, 9),
        f32(9),
        f32(4, 1, low=0.2, high=2),
    ),
    case(
        "other_names",
        lambda x, n: (x.subtract(n), x.multiply(2), n.divide(3, rounding_mode="floor"), x.clip(0).greater(n)),
        f16(9),
        i64(9),
    ),
    case(
        "half_precision_steps",
        lambda x, y: (
            (x * 99).fmod(0.3),
            (x * 99) % -0.3,
            (x * 1e30).abs() ** 0.3,
            x.div(y, rounding_mode="trunc").long(),
        ),
        bf16(300),
        bf16(300, low=0.02, high=0.1),
    ),
    case(
        "int32_wraps", lambda a, b: a.lcm(b), i32(40, low=2**20, high=2**30), i32(40, low=2**20, high=2**30)
    ),
    case(
        "half_precision_terms",
        lambda x: [exactly(y) for y in (x + 0.3001, x - 0.3001, 0.3001 - x, x * 0.3001)],
        bf16(200),
    ),
    case("activations", each(F.mish, F.selu, F.celu, F.hardshrink, F.softshrink, F.logsigmoid), EDGES),
    case(
        "gates",
        lambda x, w: (F.prelu(x, w), F.glu(x, 1), F.threshold(x, 0.25, 7), F.rrelu(x)),
        bf16(2, 6, 5),
        bf16(6),
    ),
]
