"""Matrix products."""

import torch
import torch.nn.functional as F
from torch import nn

from case import Size, bf16, case, f16, f32, f64, i64, module

ENDS = torch.tensor([8, 8, 9, 24], dtype=torch.int32)


@torch.library.custom_op("transformers::grouped_mm_fallback", mutates_args=())
def grouped_mm_fallback(input: torch.Tensor, weight: torch.Tensor, offs: torch.Tensor) -> torch.Tensor:
    """As in transformers, with zeros for the rows after the last group. The sweep runs the real one."""
    if offs[-1] > len(input):
        raise RuntimeError("the groups run past the rows")
    *groups, spare = input.tensor_split(offs.tolist())
    products = [rows @ matrix for rows, matrix in zip(groups, weight, strict=True)]
    return torch.cat([*products, spare.new_zeros(len(spare), weight.shape[2])])


@grouped_mm_fallback.register_fake
def grouped_like(input, weight, offs):
    return input.new_empty(input.shape[0], weight.shape[2])


def grouped(rows, matrices, ends):
    return (
        torch._grouped_mm(rows, matrices, ends),
        torch._grouped_mm(matrices, rows.T, ends),
        torch._grouped_mm(rows.T, rows, ends),
        torch._grouped_mm(matrices, matrices),
    )


CASES = [
    case("linear", nn.Linear(67, 131), f32(Size(13, 1, 64), 67)),
    case("linear_deep", nn.Linear(1030, 17, bias=False), f32(2, 3, 1030)),
    case("linear_bfloat16", nn.Linear(40, 24).bfloat16(), bf16(5, 40)),
    case("linear_float16", nn.Linear(203, 150).half(), f16(Size(13, 1, 300), 203)),
    case("conv_float16", nn.Conv2d(6, 70, 3, padding=1, groups=2).half(), f16(2, 6, 9, 9)),
    case("residual", module(lambda m, x: x + F.gelu(m.fc(x)), fc=nn.Linear(33, 33)), f32(7, 33)),
    case("broadcast", lambda a, b: a @ b.mT, f32(2, 1, 5, 19), f32(3, 7, 19)),
    case("vectors", lambda a, v: (a @ v, v @ a.t(), v @ v), f32(6, 35), f32(35)),
    case("addmm", lambda c, a, b: torch.addmm(c, a, b, beta=0.5, alpha=2), f32(4), f32(3, 5), f32(5, 4)),
    case("other_types", lambda a, n: (a @ a, n @ n), f64(9, 9), i64(4, 4)),
    case("grouped", grouped, bf16(24, 16), bf16(4, 16, 16), ENDS),
    case(
        "experts",
        module(
            lambda m, x, ends: [
                grouped_mm_fallback(x.to(t), m.w.to(t).mT, ends) for t in (x.dtype, torch.double)
            ],
            w=nn.Parameter(torch.empty(4, 21, 35)),
        ),
        f32(Size(27, 24), 35),
        ENDS,
        refuse=[(f32(20, 35), ENDS)],
    ),
    case("einsum", lambda a, b: torch.einsum("bij,bkj->bki", a, b), f32(2, 3, 4), f32(2, 5, 4)),
]
