"""Sizes that change from call to call, with their ranges and guards."""

import torch
from torch import nn

from case import Random, Size, case, f32, i64

BATCH = Size(3, 1, 8)
BOUNDED = Size(5, 4, 9, name="bounded", min=4, max=9)


def doubled_if(condition):
    return lambda x: x * 2 if condition(x.shape[0]) else x


def scaled_by(*functions):
    return lambda x: [x * function(x.shape[0]) for function in functions]


def guard(name, condition, accepted, refused, core=True):
    return case(
        f"guard_{name}", doubled_if(condition), f32(Size(*accepted)), refuse=[(f32(refused),)], core=core
    )


class ColumnsOfWider(Random):
    """Exporting it leaves guards on the tensor that it is a slice of."""

    def make(self, call):
        return super().make(call).repeat(1, 2)[:, : self.shape[1].at(call)]


CASES = [
    case("bits", scaled_by(lambda n: -n & 7, lambda n: n | 4, lambda n: (3 - n) >> 1), f32(Size(3, 8, 13))),
    case(
        "past_64_bits",
        scaled_by(
            lambda n: n * 2**62 % 1000003,
            lambda n: (n * 6364136223846793005 + 1442695040888963407) % 2**64 >> 40,
            lambda n: n**30 / 10**24,
            lambda n: (n << 61) % 2**64,
        ),
        f32(Size(3, 7, 13)),
    ),
    case(
        "huge_scalars", lambda x, i: (x * 2**63, x + (2**64 - 1), i + (2**64 - 1), i / 2**63), f32(3), i64(3)
    ),
    guard("and", lambda n: n & 3 == 0, (4, 12), 6),
    guard("xor", lambda n: n ^ 5 > 3, (8, 2), 6),
    guard("huge", lambda n: n * 2**62 % 2**64 == 0, (4, 8), 6),
    guard("round", lambda n: round(n / 7, 1) > 1.0, (9, 8), 7),
    guard("log2", lambda n: torch._sym_log2(n) >= 3, (9, 8), 7, core=False),
    guard("sin", lambda n: torch._sym_sin(n) > 0, (2, 7), 4, core=False),
    case(
        "example_is_a_slice",
        lambda x: (x.reshape(-1).mul_(2), x[1].add_(1), x.cumsum(1)),
        ColumnsOfWider(torch.float32, Size(3, 4), Size(4, 6)),
    ),
    case("flatten", lambda x: x.flatten(1).sum(1) / x.shape[2], f32(BATCH, 2, Size(4, 7, 2))),
    case("arange", lambda x: x + torch.arange(x.shape[0]), f32(BATCH)),
    case("size_arithmetic", lambda x: torch.cat([x, x])[1:].reshape(1, -1), f32(Size(4, 2, 9), 3)),
    case("image_size", nn.Conv2d(2, 3, 3, stride=2), f32(BATCH, 2, Size(9, 12, 7), Size(8, 7, 15))),
    case("squeeze_batch_of_one", lambda x: x.squeeze() * 2, f32(BATCH, 1, 4)),
    case("range", lambda x: x * 2, f32(BOUNDED), refuse=[(f32(3),), (f32(10),)]),
    case("equal_sizes", lambda x, y: x @ y, f32(2, BOUNDED), f32(BOUNDED), refuse=[(f32(2, 5), f32(6))]),
    case("fixed_size", lambda x: x + 1, f32(BATCH, 4), refuse=[(f32(3, 5),)]),
    case("even_guard", lambda x: x + 1 if x.shape[0] % 2 == 0 else x, f32(Size(4, 10)), refuse=[(f32(5),)]),
]
