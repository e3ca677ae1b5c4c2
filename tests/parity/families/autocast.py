"""Regions under torch.autocast."""

import torch
from torch import nn
from torch.nn import functional as F

from case import case, f32, module


def mixed(dtype):
    def forward(self, x):
        with torch.autocast("cpu", dtype=dtype):
            low = self.linear(x)
            with torch.autocast("cpu", enabled=False):
                full = self.linear(x)
            with torch.autocast("cuda", enabled=False):
                still_low = self.linear(low)
            lowered = (
                self.conv(low),
                low @ x.mT,
                F.scaled_dot_product_attention(x, low, x),
                torch.einsum("abc,abd->cd", x, low),
            )
            half = x.to(dtype)
            widened = F.mse_loss(half, x * 2), torch.cat([half, x]), half.prod(1), half + x
            return (
                full,
                still_low,
                lowered,
                widened,
                self.norm(low),
                low.softmax(1),
                x.double() @ x.double().mT,
            )

    return module(forward, linear=nn.Linear(4, 4), conv=nn.Conv1d(3, 2, 2), norm=nn.LayerNorm(4))


CASES = [
    case("bfloat16", mixed(torch.bfloat16), f32(2, 3, 4), core=False),
    case("float16", mixed(torch.float16), f32(2, 3, 4), core=False),
]
