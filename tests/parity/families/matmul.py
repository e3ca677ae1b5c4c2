"""Matrix products."""

import torch
import torch.nn.functional as F
from torch import nn

from case import Size, bf16, case, f16, f32, f64, i64, module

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
    case("einsum", lambda a, b: torch.einsum("bij,bkj->bki", a, b), f32(2, 3, 4), f32(2, 5, 4)),
]
