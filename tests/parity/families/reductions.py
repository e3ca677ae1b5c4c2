"""Sums, extremes, moments and scans."""

import torch

from case import bf16, case, f32, i32, mask, u8

CASES = [
    case("sum", lambda x: (x.sum(), x.sum(1), x.sum((0, 2), keepdim=True)), f32(5, 6, 37)),
    case("sum_widens", lambda x, m: (x.sum(0), m.sum()), u8(300, 2, high=256), mask(70)),
    case("long_mean", lambda x: x.mean(), f32(300_001, low=1, high=2)),
    case("half_sum", lambda x: x.sum(-1), bf16(2, 4000, low=1, high=2)),
    case("extremes", lambda x: (x.amax(0), x.amin((1, 2)), x.max(), *x.max(1)), f32(4, 5, 19)),
    case("arg_ties", lambda x: (x.argmax(1), x.argmin()), i32(6, 40, high=3)),
    case("moments", lambda x: (x.var(1), x.std(0, correction=0)), f32(7, 50, low=100, high=101)),
    case("large_mean", lambda x: (x.std(1), *torch.var_mean(x, 1)), f32(8, 100, low=1e6, high=1e6 + 3)),
    case("huge_spread", lambda x: x.std(1), f32(4, 10, low=-1e20, high=1e20), core=False),
    case("any_all", lambda m: (m.any(1), m.all(0), m.any()), mask(3, 4)),
    case("softmax", lambda x: (x.softmax(-1), x.log_softmax(0), x.logsumexp(1)), f32(5, 131)),
    case("cumsum", lambda x, n: (x.cumsum(1), n.cumsum(0)), f32(3, 20), i32(9)),
    case("topk_sort", lambda x: (*x.topk(3), *x.sort(0)), f32(4, 30)),
    case("of_nothing", lambda x: (x.sum(0), x.mean(0), x.prod(0)), f32(0, 3)),
]
