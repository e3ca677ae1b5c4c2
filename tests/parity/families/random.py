"""Random operators. The numbers differ from PyTorch's, so a case returns what all large samples share."""

import torch
from torch.nn import functional as F

from case import Size, case, f32

N = 200_000
SPREAD = 0.012  # over five standard errors of a frequency among N samples


def follows(sample, points, shares):
    """Whether these shares of the sample lie at or below the points."""
    below = (sample.flatten().double().unsqueeze(1) <= torch.tensor(points)).double().mean(0)
    return (
        ((below - torch.tensor(shares)).abs() < SPREAD / 2).all(),
        sample.flatten()[:2] * 0 == 0,
        sample.new_zeros(sample.shape[:-1]),
    )


def is_uniform(sample, low, high):
    inside = ((sample >= low) & (sample < high)).all()
    return inside, follows(sample, [low + (high - low) * share for share in (0.1, 0.7)], [0.1, 0.7])


def is_normal(sample, mean, std):
    return follows(sample, [mean - 2 * std, mean, mean + std], [0.02275, 0.5, 0.84134])


def uniform(x):
    return (
        is_uniform(torch.rand(N), 0, 1),
        is_uniform(torch.rand_like(x, dtype=torch.float64), 0, 1),
        is_uniform(torch.rand(N, dtype=torch.float16), 0, 1),
        is_uniform(x.clone().uniform_(-2, 3), -2, 3),
        follows(torch.rand_like(x) - torch.rand_like(x), [-0.5, 0.0], [0.125, 0.5]),
    )


def normal(x):
    return (
        is_normal(torch.randn(2, N // 2), 0, 1),
        is_normal(torch.randn_like(x, dtype=torch.float64), 0, 1),
        is_normal(x.clone().normal_(1, 2), 1, 2),
        is_normal(torch.normal(x, 3.0) - x, 0, 3),
        is_normal(torch.normal(1.0, x * 0 + 2), 1, 2),
        is_normal(torch.normal(x, torch.full((1,), 0.5)) - x, 0, 0.5),
        is_normal(torch.normal(-1.0, 2.0, (N,)), -1, 2),
    )


def tails(x):
    return (
        follows(x.clone().exponential_(2), [0.0, 0.5], [0.0, 0.63212]),
        follows(x.clone().cauchy_(1, 2), [1.0, 3.0], [0.5, 0.75]),
        follows(x.clone().geometric_(0.25), [0, 1, 2], [0.0, 0.25, 0.4375]),
        is_normal(x.clone().log_normal_(0.5, 0.25).log(), 0.5, 0.25),
    )


def integers(x):
    order = torch.randperm(N)
    return (
        follows(torch.randint(4, (N,)), [-1, 0, 2, 3], [0.0, 0.25, 0.75, 1.0]),
        follows(torch.randint(-3, 2, (N,), dtype=torch.int8), [-4, -3, 0, 1], [0.0, 0.2, 0.8, 1.0]),
        follows(torch.randint_like(x, 2, 4), [1, 2, 3], [0.0, 0.5, 1.0]),
        follows(x.clone().random_(5), [0, 4], [0.2, 1.0]),
        (order.sort().values == torch.arange(N)).all(),
        follows(order[1:] > order[:-1], [0], [0.5]),
    )


def choices(x):
    weights = torch.tensor([1.0, 0.0, 3.0, 4.0])
    pairs = weights.expand(N, 4).multinomial(2)
    return (
        follows(torch.bernoulli(x * 0 + 0.3), [0, 1], [0.7, 1.0]),
        follows(x.clone().bernoulli_(), [0], [0.5]),
        follows(x.clone().bernoulli_(torch.tensor(0.9)), [0], [0.1]),
        follows(weights.multinomial(N, replacement=True), [0, 1, 2, 3], [0.125, 0.125, 0.5, 1.0]),
        follows(pairs[:, 0], [0, 1, 2], [0.125, 0.125, 0.5]),
        follows(pairs[:, 1], [0, 1], [0.2, 0.2]),
        (pairs[:, 0] != pairs[:, 1]).all(),
    )


def by_rejection(x):
    ones = x * 0 + 1
    shares = torch._sample_dirichlet(ones.unsqueeze(1) * torch.tensor([1.0, 3.0]))
    return (
        follows(torch.poisson(ones * 1.5), [0, 2], [0.22313, 0.80885]),
        follows(torch.poisson(ones * 100), [90, 100], [0.17139, 0.52656]),
        follows(torch.binomial(ones * 4, ones / 2), [0, 2, 4], [0.0625, 0.6875, 1.0]),
        follows(torch.binomial(ones * 101, ones / 2), [45, 50], [0.15986, 0.5]),
        follows(torch._standard_gamma(ones / 2), [0.5], [0.68269]),
        follows(torch._standard_gamma(ones * 2), [1.0, 3.0], [0.26424, 0.80085]),
        follows(shares[:, 0], [0.5], [0.875]),
    )


def dropouts(x):
    ones = x * 0 + 1
    channels = F.dropout1d(ones.view(2, -1, 1).expand(2, -1, 3), 0.4)
    native, kept = torch.native_dropout(x, 0.25, True)
    alpha = F.alpha_dropout(ones, 0.3, training=True)
    return (
        follows(F.dropout(ones, 0.2), [0.0, 1.24, 1.26], [0.2, 0.2, 1.0]),
        follows(channels.sum(2), [0.0, 4.9, 5.1], [0.4, 0.4, 1.0]),
        (native - x * kept / 0.75).abs().max(),
        follows(kept, [0], [0.25]),
        (alpha.min(), alpha.max(), follows(alpha, [0.0], [0.3])),
        F.feature_alpha_dropout(ones.view(2, -1, 2), 0.3, training=True).diff().abs().max(),
        F.dropout(x, 1.0).abs().max(),
        is_uniform(F.rrelu(-ones, 0.1, 0.3, training=True).neg(), 0.1, 0.3001),
    )


def inside_layers(x, weight):
    zeros = x.view(-1, 1, 1, 1) * 0
    attended = F.scaled_dot_product_attention(zeros, zeros, zeros + 1, dropout_p=0.5)
    state = torch.zeros(2, N, 1)
    second_layer = torch.gru(x.view(1, N, 1), state, [weight] * 4, False, 2, 0.3, True, False, False)[0]
    return follows(attended.flatten(), [0.0, 1.9, 2.0], [0.5, 0.5, 1.0]), follows(
        second_layer.flatten() != 0, [0], [0.3]
    )


CASES = [
    *(
        case(draw.__name__, draw, f32(N))
        for draw in (uniform, normal, tails, integers, choices, by_rejection, dropouts)
    ),
    # run_decompositions() loses the dropout between recurrent layers.
    case("inside_layers", inside_layers, f32(N), f32(3, 1), core=False),
    case(
        "sizes", lambda x: (torch.rand_like(x).floor(), torch.randperm(x.shape[0]).sum()), f32(Size(4, 7), 3)
    ),
    case("bad_weights", lambda x: x.multinomial(1) * 0, f32(3, high=1), refuse=[(f32(3, low=-2, high=-1),)]),
]
