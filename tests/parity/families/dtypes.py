"""The dtypes that are only stored, and the operators that answer questions about dtypes."""

import torch

from case import Random, case, f16, f32, i64, module, u8

FLOAT8 = [getattr(torch, f"float8_{kind}") for kind in ("e4m3fn", "e5m2", "e4m3fnuz", "e5m2fnuz", "e8m0fnu")]


def each_half():
    """Their upper bits have every tie, overflow and subnormal of the narrower floats."""
    bits = torch.arange(-(2**15), 2**15).to(torch.int16)
    return torch.cat([bits.view(torch.float16).float(), bits.view(torch.bfloat16).float()])


def narrowed(m, x):
    return [(m.numbers * x.new_ones(1)).to(dtype) for dtype in FLOAT8]


def widened(m, x):
    return [(m.codes + x * 0).view(dtype).float() for dtype in FLOAT8]


def unsigned(a, b, x):
    return (
        a.float() / 65535,
        b.double(),
        b.long() + 1,
        a * a,
        (b & b) == b,
        a.sum(),
        a * 1.5,
        torch.cat([a, a[1:]]),
        x.to(torch.uint16),
        x.to(torch.uint32),
        torch.full((2,), 2**32 - 1, dtype=torch.uint32),
    )


def questions(n, h):
    wide = torch.promote_types(n.dtype, h.dtype)
    kinds = [
        torch.result_type(n, h),
        torch.result_type(n, 1.5),
        torch.result_type(2, h),
        torch.result_type(1, 2),
    ]
    casts = [torch.can_cast(n.dtype, h.dtype), torch.can_cast(h.dtype, n.dtype)]
    return n.to(wide), [n.to(kind) for kind in kinds], [h + int(cast) for cast in casts]


CASES = [
    case("to_float8", module(narrowed, numbers=each_half()), f32(1)),
    case("from_float8", module(widened, codes=torch.arange(256).to(torch.uint8)), u8(1)),
    case(
        "float8_operands",
        module(
            lambda m, x, y: (x @ m.weight.float(), y.t(), y.half()), weight=torch.randn(3, 2).to(FLOAT8[0])
        ),
        f32(4, 3),
        Random(FLOAT8[1], 2, 3),
    ),
    case("unsigned", unsigned, Random(torch.uint16, 7), Random(torch.uint32, 7), i64(5)),
    case("questions", questions, i64(3), f16(3)),
]
