"""Moments, norms, scans, sampled calculus, histograms, sorting and searching."""

import torch

from case import Size, case, f32, f64, i16, i64

NAN, INF = float("nan"), float("inf")
GAPS = torch.tensor([[3, NAN, 1, 2, NAN, -INF], [0.0, 5, -0.0, INF, 4, -2], [-INF] * 6])


def norms(x):
    return [torch.linalg.vector_norm(x, order, dim=1) for order in (0, 1, 2, 3.5, -1, INF, -INF)]


def segments(x, lengths):
    return [torch.segment_reduce(x, how, lengths=lengths) for how in ("sum", "mean", "max", "prod")]


def distinct(x):
    everything = {"return_inverse": True, "return_counts": True}
    runs = x.unique_consecutive(**everything), x[:, :2].T.unique_consecutive(dim=-1)
    return x.unique(**everything), x.unique(dim=0, **everything), runs


def of_selection(x):
    chosen = x[x > 0]
    return chosen.softmax(0), chosen.median(), chosen.norm(), *chosen.sort()


CASES = [
    case(
        "moments_and_norms",
        lambda x: (torch.std_mean(x, (0, 1)), x.renorm(2, 0, 2), x.trace(), norms(x)),
        f32(4, Size(9, 5)),
    ),
    case(
        "around_nan",
        lambda x: (
            x.nansum(1),
            x.nanmean(0),
            x.logsumexp(1),
            *x.aminmax(dim=0),
            *x.median(1),
            *x.nanmedian(1),
        ),
        GAPS,
    ),
    case("scans", lambda x: (x.cumprod(0), *x.cummax(1), *x.cummin(1), x.logcumsumexp(1)), GAPS),
    case(
        "calculus",
        lambda y, x: (
            y.diff(2, append=y),
            torch.gradient(y, spacing=0.5),
            torch.gradient(y, spacing=[x], dim=[1], edge_order=2),
            torch.trapezoid(y, x),
            torch.cumulative_trapezoid(y, dx=2, dim=0),
        ),
        f64(3, 5),
        torch.tensor([0, 1, 1.5, 4, 7], dtype=torch.float64),
    ),
    case(
        "bins",
        lambda x, n: (x.histc(5), x.histc(4, -1, 1), *x.histogram(6, density=True), n.bincount(x, 3)),
        f32(50),
        i64(50, high=9),
        refuse=[(f32(50), i64(50, low=-2, high=0))],
    ),
    case("segments", segments, f32(7, 2), torch.tensor([2, 0, 4, 1])),
    case(
        "ties",
        lambda x: (*x.sort(stable=True, descending=True), *x.sort(), *x.topk(3), *x.topk(40, largest=False)),
        i16(3, Size(700, 90), high=30),
    ),
    case("nan_is_largest", lambda x: (*x.sort(), x.repeat(1, 40).topk(2)[0], x.kthvalue(5)[0]), GAPS),
    case(
        "order_statistics",
        lambda x, q: (x.quantile(q, 1), x.nanquantile(0.3, interpolation="nearest"), *x.round().mode(1)),
        f32(3, 25),
        f32(4, high=1),
        refuse=[(f32(3, 25), f32(4, low=1.5, high=2))],
    ),
    case(
        "searching",
        lambda x, n: (
            torch.searchsorted(x.sort()[0], n, right=True),
            torch.bucketize(x, n[0].sort()[0], out_int32=True),
            torch.isin(n, x.round()),
        ),
        f32(2, 30, low=-9, high=9),
        i64(2, 8),
    ),
    case(
        "long_arg_extremes",
        lambda x: (x.round().argmax(1), *x.round().min(1), x.log().argmin(1)),
        f32(3, Size(900, 9)),
    ),
    case("none_selected", of_selection, f32(6, low=-2, high=-1)),
    case("distinct", distinct, i64(20, 3, high=2)),
]
