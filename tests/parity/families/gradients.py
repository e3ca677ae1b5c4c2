"""What matters to gradients alone: ties, kinks, overflow on the side not taken, and what stops them."""

import torch
import torch.nn.functional as F
from torch import linalg, nn
from torch._higher_order_ops.map import map as map_rows
from torch._higher_order_ops.scan import scan

from case import Size, case, f16, f32, f64, i64, module


def whole(x):
    """Whole numbers, so that kinks and ties are hit, with the gradient of x itself."""
    return (x * 3).round().detach() + (x - x.detach())


def kinks(x, y):
    x, y = whole(x), whole(y)
    functions = (F.relu, F.relu6, F.hardtanh, F.hardsigmoid, F.hardswish, F.leaky_relu, F.elu, F.selu, F.celu)
    return (
        *(function(x) for function in (*functions, torch.abs, F.logsigmoid, F.softsign)),
        *(F.hardshrink(x, 1), F.softshrink(x, 1), F.threshold(x, 1, 5), F.smooth_l1_loss(x, y)),
        *(x.clamp(-1, 2), x.clamp(min=y), x.clamp(y, y * 0 + 1), x.maximum(y), x.minimum(y), x.fmax(y)),
        *(x.amax(1), x.max(), x.max(1).values, x.min(0).values, x.prod(1), x.cumprod(1), x.norm(dim=0)),
        *(x.cummax(1).values, x.sort(stable=True).values, x.abs() ** y.abs(), x.atan2(y), x.div(2).floor()),
    )


def pooled_ties(x):
    x = whole(x / 4)
    return (
        F.max_pool2d(x, 3, 2, 1),
        F.max_pool2d(x, 2, 1, dilation=2, ceil_mode=True),
        F.max_pool3d(x, 2),
        F.adaptive_max_pool2d(x, 3),
    )


def far_from_zero(x):
    x = x * 100
    return F.softplus(x), F.elu(x), F.mish(x), F.silu(x), x.sigmoid(), F.logsigmoid(x), x.logsumexp(0)


def stops(self, x):
    h = self.fc(x)
    with torch.no_grad():
        scale = self.fc(x).abs() + 1
        self.count.add_(x.sum())
    return h * scale + h.detach().sin() * x + self.count


def unseen_writes(x):
    h, g = x + 1, x * 2
    h.detach()[0].mul_(3)
    with torch.no_grad():
        g.clamp_(-1, 1)
    return h * h, g * g


def writes_through_views(x, y):
    h = x * 1
    h[:, 1:3] += y
    h.t()[0].mul_(2)
    h.diagonal().zero_()
    return h.exp(), h[::2], h.unfold(1, 2, 1)


def tied():
    model = module(lambda m, ids: m.head(m.words(ids).tanh()), words=nn.Embedding(7, 4), head=nn.Linear(4, 7))
    model.head.weight = model.words.weight
    return model


def embeddings(self, ids):
    return self.padded(ids), self.scaled(ids), self.bag(ids)


def masked_row(query, key):
    mask = torch.ones(3, 3, dtype=torch.bool).tril(-1)
    return F.scaled_dot_product_attention(query, key, key, mask)


def batch_statistics(self, x):
    return F.batch_norm(x, self.mean, self.spread, self.weight, self.bias, training=True)


def branches(self, x):
    def chosen(predicate):
        return torch.cond(predicate, lambda x: self.fc(x).sin(), lambda x: x.exp() * self.fc.bias, (x,))

    return chosen(x.sum() > 0), chosen(x.sum() <= 0)


def factors(a):
    """What does not depend on the signs of singular vectors."""
    u, values, vh = linalg.svd(a)
    count = values.shape[-1]
    return u[..., :count] ** 2, u[..., :count] @ vh[..., :count, :], values, *linalg.qr(a), linalg.pinv(a)


def steps(self, x, start):
    def step(carry, row):
        state = self.cell(torch.cat([row, carry[0]], 1)).tanh()
        return (state, carry[1] + 1), state * carry[1]

    (last, _), rows = scan(step, (start, torch.zeros(())), x, reverse=True)
    return last, map_rows(lambda row, scale: row.sin() * scale, rows, start)


CASES = [
    *(
        case(f"factors_{rows}_{columns}", factors, f64(2, rows, columns))
        for rows, columns in ((4, 4), (5, 3), (3, 5))
    ),
    case("exponential", lambda a: linalg.matrix_exp(a), f32(Size(2, 3), 4, 4)),
    # In float32, PyTorch loses digits to a large cotangent.
    case("exponential_scaled", lambda a: linalg.matrix_exp(a) * 1e3, f64(3, 4, 4)),
    case("low_rank_inverse", lambda a, b: linalg.pinv(a @ b, rtol=1e-9), f64(5, 2), f64(2, 4)),
    case("scan_and_map", module(steps, cell=nn.Linear(8, 5)), f32(Size(4, 3, 7), 2, 3), f32(2, 5)),
    case(
        "strided_scatter",
        lambda x, y: torch.as_strided_scatter(x, y, (2, 2), (5, 2), 1),
        f32(3, 4),
        f32(2, 2),
    ),
    case("branches", module(branches, fc=nn.Linear(3, 3)), f32(Size(2, 5), 3)),
    case("kinks", kinks, f32(6, 8), f32(6, 8)),
    case("pooled_ties", pooled_ties, f32(2, 10, 7, 6)),
    case("far_from_zero", far_from_zero, f32(20)),
    case("stops", module(stops, fc=nn.Linear(3, 3), count=torch.zeros(())), f32(Size(2, 1, 5), 3)),
    case("unseen_writes", unseen_writes, f32(2, 3)),
    case("writes_through_views", writes_through_views, f32(4, 4), f32(4, 2)),
    case("tied", tied(), i64(Size(3, 5), high=7)),
    case(
        "embeddings",
        module(
            embeddings,
            padded=nn.Embedding(5, 3, padding_idx=1),
            scaled=nn.Embedding(5, 3, scale_grad_by_freq=True),
            bag=nn.EmbeddingBag(5, 3, mode="max", padding_idx=2),
        ),
        i64(4, 3, high=5),
    ),
    case("masked_row", masked_row, f32(1, 2, 3, 4), f32(1, 2, 3, 4)),
    case(
        "batch_statistics",
        module(
            batch_statistics,
            mean=torch.zeros(3),
            spread=torch.ones(3),
            weight=nn.Parameter(torch.ones(3)),
            bias=nn.Parameter(torch.ones(3)),
        ),
        f32(Size(4, 2), 3, 5),
    ),
    case("half", nn.Sequential(nn.Linear(8, 8), nn.GELU(), nn.LayerNorm(8)).half(), f16(3, 8)),
    case(
        "strided_convolutions",
        nn.Sequential(
            nn.Conv2d(3, 32, 7, 2, 3),
            nn.Conv2d(32, 32, 3, 1, 1),
            nn.Conv2d(32, 32, 3, 2, 1, groups=32),
            nn.Conv2d(32, 80, 1, 2),
            nn.Conv2d(80, 20, (2, 3), (1, 5), (1, 4), (2, 3), groups=4),
        ),
        f32(Size(2, 1), 3, Size(40, 33), Size(70, 41)),
        slack=3,
    ),
]
