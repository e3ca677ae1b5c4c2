"""Complex inputs, outputs, parameters and buffers."""

import torch
from torch import nn

from case import Size, c64, case, f32, module


def accumulate(m, z):
    m.total.add_(z)
    z.mul_(1j)
    return m.total * 1, z + 1


def gain():
    return nn.Parameter(torch.randn(3, dtype=torch.complex64))


CASES = [
    case("input", lambda z: (z.abs(), z.angle(), z.real * z.imag), c64(Size(4, 2), 3)),
    case("output", lambda x, y: (x + y, torch.complex(x, y) * 2j, None), f32(Size(4, 2), 3), f32(3)),
    case("through", lambda z: (z, z.t(), z[1:, ::2], z.conj() * 1, z.sum()), c64(3, 4)),
    case("single", lambda z, w: z / w, c64(), c64(2)),
    case("empty", lambda z: z * 2, c64(0, 3)),
    case("spectrum", lambda z, x: (torch.fft.ifft(z), torch.fft.rfft(x)), c64(2, 6), f32(2, 8)),
    case("product", lambda a, b: a @ b.mH, c64(2, 3), c64(4, 3)),
    case("selected", lambda z: z[z.real > 0], c64(12)),
    case("parameter", module(lambda m, x: (x * m.gain, (x * m.gain).imag), gain=gain()), f32(2, 3)),
    case("written", module(accumulate, total=torch.ones(3, dtype=torch.complex64)), c64(3)),
]
