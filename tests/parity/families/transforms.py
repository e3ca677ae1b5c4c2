"""vmap, jvp, and the higher-order operators that only mark a part of a model."""

import torch
import torch.nn.functional as F
from torch import nn
from torch._higher_order_ops.hints_wrap import hints_wrapper
from torch._higher_order_ops.out_dtype import out_dtype
from torch.func import jvp, vmap

from case import Size, case, f32, i8, i64, module

BATCH = Size(3, 2, 5)
aten = torch.ops.aten


def along(function):
    return lambda x, tangent: jvp(function, (x,), (tangent,))


def write_each(x):
    y = x * 2
    vmap(lambda row: row[1:].add_(row[0].clone()))(y)
    return y


def write_mapped_view(x):
    y = x * 2
    vmap(lambda row: row[1:])(y).zero_()
    return y


def second_derivative(x, tangent):
    return jvp(lambda y: jvp(torch.sin, (y,), (y.exp(),))[1], (x,), (tangent,))


def printing(x):
    aten._print("before")
    torch._higher_order_ops.print("x is {x}", x=x)
    return x + 1


def hinted(x, y):
    return hints_wrapper(lambda a, b: (a + b).relu(), (x, y), {}, hints={"fuse": True})


def region(x, y):
    return torch.ops.higher_order.invoke_subgraph(lambda a, b: ((a * b).sin(), a + 1), "body", x, y)


CASES = [
    case("vmap_dot", lambda x, y: vmap(torch.dot)(x, y), f32(4, 3), f32(4, 3)),
    case("vmap_any_batch", lambda x: vmap(lambda a: (a * a.sum(0)).softmax(-1).T)(x), f32(BATCH, 2, 4)),
    case("vmap_dims", lambda x, y: vmap(lambda a: (a @ y).softmax(0), 1)(x), f32(2, 3, 4), f32(4, 2)),
    case("vmap_constant", lambda x, y: vmap(lambda a: y * 2)(x), f32(3), f32(4)),
    case(
        "vmap_nested",
        lambda x, y: vmap(vmap(lambda a, b: a.outer(b).cumsum(0)))(x, y),
        f32(2, 3, 4),
        f32(2, 3, 2),
    ),
    case(
        "vmap_indexing",
        lambda x, i: vmap(lambda a, j: torch.cat([a[j], a.flip(0)]))(x, i),
        f32(3, 5, 2),
        i64(3, 4, high=5),
    ),
    case("vmap_sorting", lambda x: vmap(lambda a: (a.sort(0)[0], a.argmax(), a.diagonal()))(x), f32(3, 4, 4)),
    case(
        "vmap_layers",
        module(
            lambda m, x: vmap(m.layers)(x),
            layers=nn.Sequential(
                nn.Conv2d(2, 3, 3), nn.ReLU(), nn.MaxPool2d(2), nn.Linear(2, 4), nn.LayerNorm(4)
            ),
        ),
        f32(3, 2, 6, 6),
    ),
    case("vmap_ensemble", lambda x, w: vmap(lambda v: F.linear(x, v).tanh())(w), f32(5, 3), f32(2, 4, 3)),
    case("vmap_one_by_one", lambda x, y: vmap(torch.searchsorted)(x.sort()[0], y), f32(3, 6), f32(3, 4)),
    case("vmap_writes", write_each, f32(3, 4)),
    case("vmap_gives_a_view", write_mapped_view, f32(3, 4)),
    case("jvp", along(lambda x: x.sin() * x + x.relu().sum(0)), f32(BATCH, 4), f32(BATCH, 4)),
    case("jvp_at_a_kink", along(lambda x: (x - x.detach().clone()).relu() + x.abs()), f32(4), f32(4)),
    case(
        "jvp_indexing",
        along(lambda x: (x[1:].T @ x[:2]).softmax(0).amax(1).cumsum(0)),
        f32(3, 4),
        f32(3, 4),
        core=False,
    ),
    case(
        "jvp_layers",
        module(
            lambda m, x, t: jvp(m.layers, (x,), (t,)),
            layers=nn.Sequential(
                nn.Conv2d(2, 3, 3), nn.GELU(), nn.MaxPool2d(2), nn.Linear(2, 4), nn.Softmax(-1)
            ),
        ),
        f32(3, 2, 6, 6),
        f32(3, 2, 6, 6),
        core=False,
    ),
    case("jvp_of_two", lambda x, y: jvp(lambda a, b: (a * b, a * x), (x, y), (y, x)), f32(4), f32(4)),
    case("jvp_twice", second_derivative, f32(4), f32(4)),
    case("print", printing, f32(3)),
    case("region", lambda x, y: region(*region(x, y)), f32(2, 3), f32(2, 3)),
    case("hints", hinted, f32(2, 3), f32(2, 3)),
    case(
        "out_dtype_mm", lambda x, y: out_dtype(aten.mm.default, torch.int32, x * 9, y * 9), i8(3, 8), i8(8, 4)
    ),
    case("out_dtype_mul", lambda x: out_dtype(aten.mul.Scalar, torch.int32, x, 30.5), i8(8)),
    case(
        "prims",
        lambda x, i: (x.T.index_fill(0, i, 2.0), x.renorm(2, 0, 1.0), x.T.lerp(x.T * 2, 0.3)),
        f32(3, 4),
        i64(2, high=4),
    ),
]
