"""Operators that see PyTorch's strides, or the bytes of elements."""

import torch

from case import Size, case, f32, i32, u8


def read(x):
    y = x.t() * 2  # lies in memory column by column
    return (
        x.as_strided((2, 3), (1, 2)),
        y.as_strided((3, 2), (2, 1), 1),
        x[1:, 1:].as_strided((2, 2), (0, 3)),
        torch.as_strided_copy(y[2], (4,), (2,), 0),
        x.as_strided((0, 3), (7, 9), 40),
    )


def write(x):
    y = x * 1
    window = y[1].as_strided((2, 2), (5, 1), 2)
    window.mul_(10)
    y[0].add_(1)
    return y, window * 1, torch.as_strided_scatter(x.t(), x[0, :3] + 5, (3,), (3,), 1)


def frames(x):
    y = x.t()[1:]
    return x.as_strided((x.shape[0] - 1, 6), (x.stride(0), 1)), y * y.stride(1) + y.storage_offset()


def reinterpret(x, words, octets):
    y = x * 1
    y.view(torch.int32).bitwise_and_(0x7FFFFFFF)
    return (
        y,
        x.view(torch.uint8),
        x.t().view(torch.int32),
        words.view(torch.int64),
        octets.view(torch.int16) + 1,
        x.bfloat16().view(torch.int16),
        (words + 0x3F800000).view(torch.float32) * 2**20,
    )


def resized(x):
    y = x * 2
    y[1:].resize_(2, 3).add_(1)
    contiguous = [torch.ops.aten.sym_is_contiguous(each) for each in (x, x.t(), x[:1].t(), x[:, ::2])]
    return (
        y,
        (x + 1).t().resize_(5),
        (x + 2).t().resize_(4, 3),
        x.new_empty(0).resize_(3, 4).copy_(x),
        contiguous,
    )


CASES = [
    case("resized", resized, f32(3, 4), core=False),
    case("read", read, f32(3, 4)),
    case("write", write, f32(3, 4), core=False),
    case("symbolic", frames, f32(Size(4, 3, 7), 3)),
    case("dtype", reinterpret, f32(3, 4), i32(2, 4), u8(6)),
]
