"""Losses and distances."""

import torch
import torch.nn.functional as F

from case import Size, case, f32, i64

BATCH = Size(4, 7, name="batch")
ELEMENTWISE = (
    F.l1_loss,
    F.mse_loss,
    F.smooth_l1_loss,
    F.huber_loss,
    F.binary_cross_entropy_with_logits,
    F.soft_margin_loss,
    F.poisson_nll_loss,
    F.kl_div,
)


def by_class(x, target, weight):
    return [
        F.cross_entropy(x, target),
        F.cross_entropy(x, target, weight, ignore_index=1, label_smoothing=0.2),
        F.cross_entropy(x, x.flip(1).softmax(1), weight, reduction="none", label_smoothing=0.1),
        F.nll_loss(x, target, weight, reduction="sum"),
    ]


def margins(x, y, labels):
    signs = y[:, 0].sign()
    return [
        F.multi_margin_loss(x, labels, p=2, weight=y[0]),
        F.margin_ranking_loss(x, y, y.sign(), margin=0.3),
        F.hinge_embedding_loss(x, y.sign()),
        F.cosine_embedding_loss(x, y, signs, margin=0.1),
        F.triplet_margin_loss(x, y, x.flip(0), swap=True),
    ]


def distances(x, y):
    return [torch.cdist(x, y, p) for p in (0, 1, 2, 2.5, float("inf"))], torch.cdist(x, y[:4]), F.pdist(y, 3)


CASES = [
    case(
        "one_half_loss_overflows",
        lambda x: F.mse_loss(x, x * 0),
        torch.tensor([300.0, 1, 2]).half(),
        core=False,
    ),
    case(
        "elementwise",
        lambda x, t: ([loss(x, t) for loss in ELEMENTWISE], F.binary_cross_entropy(x.sigmoid(), t, t)),
        f32(4, 9),
        f32(4, 9, high=1),
    ),
    case(
        "by_class",
        by_class,
        f32(BATCH, 5, 3),
        i64(BATCH, 3, high=5),
        f32(5, high=2),
        refuse=[(f32(4, 5, 3), i64(4, 3, low=5, high=7), f32(5))],
    ),
    case("margins", margins, f32(8, 5), f32(8, 5), i64(8, high=5)),
    # PyTorch's decomposition also counts the classes after a row's -1.
    case(
        "multilabel_margin",
        lambda x, labels: F.multilabel_margin_loss(x, labels, reduction="none"),
        f32(8, 5),
        i64(8, 5, low=-1, high=5),
        core=False,
    ),
    case("distances", distances, f32(2, 3, 6), f32(30, 6)),
    case(
        "similarity", lambda x, y: (F.cosine_similarity(x, y), F.pairwise_distance(x, y)), f32(4, 6), f32(6)
    ),
]
