"""Operators that rearrange elements."""

import torch
import torch.nn.functional as F

from case import case, f32, i32, i64

CASES = [
    case("permute_reshape", lambda x: x.permute(2, 0, 1).reshape(4, -1), f32(2, 3, 4)),
    case("slices", lambda x: (x[1:, ::2], x[-1], x[..., -100:2], x[:, 5:2]), f32(4, 7, 3)),
    case("squeeze_expand", lambda x: x.squeeze(1).unsqueeze(0).expand(3, -1, -1) + 1, f32(2, 1, 5)),
    case("split_chunk", lambda x: (x.split([1, 4, 2], 1), x.chunk(3), x.unbind(0)), i32(4, 7)),
    case("cat_stack", lambda x, y: (torch.cat([x, y, x], 1), torch.stack([x, x], -1)), f32(3, 2), i64(3, 4)),
    case("flip_roll_repeat", lambda x: (x.flip(0), x.roll(2, 1), x.repeat(2, 1, 2)), f32(3, 5)),
    case("pad", lambda x: (F.pad(x, (1, 2, -1, 1), value=3), F.pad(x, (2, 1), "reflect")), f32(2, 4, 5)),
    case("triangles", lambda x: (x.tril(-1), x.triu(1), x.diagonal(1)), f32(4, 6)),
    case("as_strided", lambda x: (x + 1).as_strided((3, 3), (2, 1), 1), f32(12)),
    case("input_is_output", lambda x: (x, x.t(), x), f32(2, 3)),
]
