"""Scalar, keyword and nested inputs and outputs."""

import torch

from case import Integer, Size, case, f32, i64

CASES = [
    case("integer", lambda x, n: x * n + n, f32(4), Integer(3, 7)),
    case("integer_as_size", lambda x, n: x.new_ones(n, 2) * x, f32(2), Integer(3, 5)),
    case("fixed_by_export", lambda x, scale, flag: x * scale if flag else x, f32(4), 2.5, True),
    case("keywords", lambda x, *, a, b: x * a - b, f32(3), kwargs={"b": f32(3), "a": f32(3)}),
    case("nested_inputs", lambda d: d["x"] - d["ys"][0] * d["ys"][1], {"ys": [f32(2), i64(2)], "x": f32(2)}),
    case("nested_outputs", lambda x: {"b": x + 1, "a": (x * 2, [x.sum()])}, f32(3)),
    case("none_and_size", lambda x: (None, x.shape[0] * 2, x + 1), f32(Size(3, 5))),
    case("unused_input", lambda x, y: y + 1, f32(2), f32(3)),
    case("no_inputs", lambda: torch.arange(6).view(2, 3) * 0.5),
]
