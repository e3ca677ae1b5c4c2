"""Fourier transforms, and the complex numbers that they and rotary embeddings need."""

import torch
from torch import fft

from case import Size, case, f32, f64, module


def pairs(*tensors):
    return [torch.view_as_real(z.resolve_conj()) for z in tensors]


def transforms(x):
    z = fft.fft(x, norm="ortho")
    return *pairs(z, fft.rfft(x), fft.ifft(z * z), fft.ihfft(x)), fft.irfft(z, x.size(-1)), fft.hfft(z)


def planes(x):
    spectrum = fft.rfftn(x, (4, 9), (0, 2), "forward")
    return (
        *pairs(spectrum, fft.fftshift(fft.ifft2(x))),
        fft.irfft2(spectrum),
        fft.hfftn(spectrum),
        fft.fftfreq(7),
    )


def mel(m, audio):
    spectra = torch.stft(audio, 400, 160, window=torch.hann_window(400), return_complex=True)
    return m.filters @ spectra[..., :-1].abs() ** 2


def vocoder(size, phase):
    window = torch.hann_window(12)
    audio = torch.istft(size * torch.exp(phase * 1j), 16, 4, 12, window, normalized=True, length=40)
    return audio, torch.stft(audio, 8, center=False, onesided=False, return_complex=False)


def rotary(m, x):
    turns = m.turns[2 : 2 + x.size(1)].view(1, x.size(1), 1, 4)
    return torch.view_as_real(torch.view_as_complex(x.float().reshape(*x.shape[:-1], -1, 2)) * turns).flatten(
        3
    )


def arithmetic(a, b):
    z, w = torch.complex(a, b), torch.polar(b.abs(), a)
    results = (
        z / w,
        z.conj() * w - 2.5j,
        z**w,
        z**2,
        z.sqrt(),
        z.log(),
        z.mH @ w,
        torch.cat([z, a])[[0, 5]],
        z.sum(0),
    )
    return (
        *pairs(*results),
        z.angle(),
        w.imag,
        z == w,
        z.isreal(),
        torch.linalg.vector_norm(z),
        z.var(),
        a.angle(),
    )


def writes(x):
    x = x.clone()
    z = torch.view_as_complex(x)
    copy = z.conj().resolve_conj()
    z.imag.mul_(2)
    z.conj()[0] *= 1 + 1j
    return x, *pairs(copy)


CASES = [
    case(
        "long_rows",
        lambda x: (torch.fft.rfft(x, norm="ortho"), torch.fft.ifft(x.T, dim=0), torch.fft.irfft(x, 9000)),
        f32(2, 6000),
    ),
    case("any_length", transforms, f32(5, Size(60, 3, 7, 74, 256, 961, 1009))),
    case("planes", planes, f64(3, 5, 6)),
    case("mel", module(mel, filters=torch.linspace(0, 1, 8 * 201).view(8, 201)), f32(2, Size(1600, 2500))),
    case("vocoder", vocoder, f32(2, 9, 10), f32(2, 9, 10)),
    case(
        "rotary",
        module(rotary, turns=torch.exp(torch.arange(64).view(16, 4) * 0.3j)),
        f32(2, Size(5, 3, name="length", max=13), 3, 8),
    ),
    case("arithmetic", arithmetic, f64(3, 4), f64(3, 4)),
    case("writes", writes, f32(3, 2)),
]
