"""In-place operators on views, inputs and buffers."""

import torch

from case import Size, case, f16, f32, i64, module


def assign_slices(x):
    y = torch.zeros(4, 6)
    y[1:3, ::2] = x
    y[0] = 7
    return y


def write_through_transpose(x):
    y = x.clone()
    row = y[1]
    y.t()[2].mul_(10)
    return y, row + 1


def write_raveled(x):
    y = x * 2
    y[:, 0].ravel().add_(1)
    y[1].ravel().add_(2)
    return y


def write_reshaped(x):
    y, z = x + 1, x + 1
    y.reshape(-1).zero_()  # an alias
    z.t().reshape(-1).zero_()  # a copy
    return y, z


def assign_masked(x):
    y = x.clone()
    y[y > 0] = 0.5
    return y


def fill_cache(self, x, position):
    self.cache.index_copy_(0, position, x)
    return self.cache.sum(0)


def out_forms(x, y):
    whole, grown = x.new_zeros(2, 3, 4), x.new_empty(0)
    seen = whole.mT
    torch.atan2(x, y, out=whole[0])
    torch.div(x, 0.3, rounding_mode="floor", out=whole[1])
    torch.sum(x, 0, out=grown)
    torch.add(y, x, alpha=2, out=y)
    return (
        seen + 1,
        grown * 2,
        torch.cat([x, y], 1, out=x.new_empty(3, 8)),
        torch.mm(x, y.T, out=x.new_empty(3, 3)),
    )


def through(view, write=lambda y: y.add_(10)):
    def forward(x):
        y = x * 2
        write(view(y))
        return y

    return forward


def write_first_read_all(self, x):
    self.first[1].add_(x)
    return self.first * 1, self.second * 1


def sharing(name, parts):
    first, second = parts(torch.randn(4, 6))
    return case(
        name, module(write_first_read_all, first=first, second=second), f32(first.shape[1]), core=False
    )


NORM = torch.nn.BatchNorm1d(3)

CASES = [
    case("through_einsum", through(lambda y: torch.einsum("ii->i", y)), f32(4, 4)),
    case(
        "through_unsafe_view", through(lambda y: torch.ops.aten._unsafe_view(y, [-1])), f32(3, 4), core=False
    ),
    case("through_expand", through(lambda y: y.expand(4, 3)[2, 1:]), f32(3), core=False),
    case("through_windows", through(lambda y: y.unfold(0, 3, 1)[1]), f32(6), core=False),
    case("through_squeeze", through(lambda y: y.squeeze().narrow(-1, 1, 2)), f32(Size(3, 1), 4), core=False),
    case("fill_broadcast", through(lambda y: y[1:].expand(4, 2), lambda y: y.fill_(7)), f32(3), core=False),
    case(
        "mask_broadcast",
        through(lambda y: y.expand(2, 3), lambda y: y.masked_fill_(torch.eye(2, 3) > 0, 7)),
        f32(3),
        core=False,
    ),
    sharing("two_names", lambda cache: (cache, cache.view(4, 6))),
    sharing("halves", lambda cache: (cache[:2], cache[2:])),
    sharing("interleaved", lambda cache: (cache[:, ::2], cache[:, 1::2])),
    sharing("part_and_whole", lambda cache: (cache[1:, 2:], cache.T)),
    sharing("broadcast_buffer", lambda cache: (cache[0].expand(3, 6), cache[:2])),
    case(
        "empty_buffers",
        module(lambda m, x: torch.cat([m.a.zero_(), m.b, x]), a=torch.ones(0), b=torch.ones(0)),
        f32(3),
    ),
    case(
        "norm_under_two_names",
        module(
            lambda m, x: m.again.train()(m.norm.train()(x).relu()) + m.norm.running_mean,
            norm=NORM,
            again=NORM,
        ),
        f32(5, 3),
        core=False,
    ),
    case("out_forms", out_forms, f32(3, 4), f32(3, 4)),
    case("in_place_chain", lambda x: (x + 1).mul_(2).relu_().sub_(x), f32(3, 5)),
    case("keeps_its_dtype", lambda x, y: x.clone().add_(y), f16(8), f32(8)),
    case("assign_slices", assign_slices, f32(2, 3)),
    case("through_transpose", write_through_transpose, f32(3, 4)),
    case("reshape_may_alias", write_reshaped, f32(3, 4)),
    case("ravel_may_copy", write_raveled, f32(3, 4)),
    case("assign_masked", assign_masked, f32(3, 4)),
    case("input", lambda x: (x * 1, x.add_(1) * 2), f32(6)),
    case("view_of_input", lambda x: (x[0].zero_() + 1, x * 2), f32(2, 3)),
    case("buffer", module(lambda m, x: m.total.add_(x) * 2, total=torch.ones(4)), f32(4)),
    case("cache", module(fill_cache, cache=torch.ones(5, 3)), f32(1, 3), i64(1, high=5)),
]
