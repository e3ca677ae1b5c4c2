"""cond, while_loop, scan and map."""

import torch
from torch import cond, nn, while_loop
from torch._higher_order_ops.associative_scan import associative_scan_op
from torch._higher_order_ops.map import map as map_rows
from torch._higher_order_ops.scan import scan

from case import Size, case, f16, f32, i64, module

ROWS = Size(4, 3, 7)


def both_ways(branches):
    """The same cond twice, so that every call takes each branch."""
    return lambda x: [cond(side, *branches, (x,)) for side in (x.sum() > 0, x.sum() <= 0)]


def gated(self, x):
    return [
        cond(side, lambda x: self.a(x).relu(), lambda x: self.b(self.a(x)), (x,))
        for side in (x.sum() > 0, x.sum() <= 0)
    ]


def checked_in_one_branch(x, position):
    def pick(x, position):
        at = position.abs().sum().item() - 8
        torch._check(at >= 0)
        torch._check(at < 4)
        return x[at].clone()

    return cond(position.sum() < 12, pick, lambda x, position: x.sum(0), (x, position))


def halve(x):
    return while_loop(lambda n, x: x.abs().max() > 0.01, lambda n, x: (n + 1, x / 2), (torch.tensor(0), x))


def fibonacci(a, b):
    _, a, b = while_loop(
        lambda n, a, b: n < a.shape[0], lambda n, a, b: (n + 1, b.clone(), a + b), (torch.tensor(0), a, b)
    )
    return a, b, while_loop(lambda a: a.sum() > 1e9, lambda a: (a + 1,), (a,))


def numbers(x):
    steps, total = while_loop(
        lambda n, total: n < x.shape[0], lambda n, total: (n + 1, total + n * n), (0, 1)
    )
    return x * total + steps


def fill_rows(x):
    def step(at, out):
        row = at.item()
        torch._check(row >= 0)
        torch._check(row < x.shape[0])
        out = out.clone()
        out[row] = out.sum(0) + x[row]
        return at + 1, out

    return while_loop(lambda at, out: at < x.shape[0], step, (torch.tensor(0), torch.zeros_like(x)))


def writes_in_branch(x, total):
    def add(x, total):
        total.add_(x)
        return x * 2

    return [
        cond(side, add, lambda x, total: x + total, (x, total)) for side in (x.sum() > 0, x.sum() <= 0)
    ], total * 1


def running(self, x):
    def step(state, row):
        state = self.cell(row, state)
        return state, (state.clone(), row.sum())

    return scan(step, x.new_zeros(2, 5), x), scan(
        lambda s, r: (s + r, s * r), x[0, 0] * 0, x[:, 0], reverse=True
    )


def linear_recurrence(gates, x):
    """torch.associative_scan gives this operator only on a GPU."""
    return associative_scan_op(lambda a, x, b, y: (a * b, x * b + y), (gates, x), ())


def nested(self, x):
    def shrink(row):
        def step(row):
            return (cond(row.sum() > 0, lambda r: self.layer(r).tanh() * r / 2, lambda r: r / -3, (row,)),)

        return while_loop(lambda row: row.abs().sum() > 0.1, step, (row * 2,))[0] + 1

    return map_rows(shrink, x)


def fresh_draws(x):
    rows = map_rows(lambda row: torch.rand_like(row), x)
    return (rows[1:] != rows[:-1]).any(1)


CASES = [
    case("weights", module(gated, a=nn.Linear(6, 6), b=nn.Linear(6, 6)), f32(ROWS, 6)),
    case(
        "halves",
        both_ways((lambda x: (x * 3, x.long()), lambda x: (x.t().sin().t(), x.long() + 1))),
        f16(3, 4),
    ),
    case("sizes_differ", both_ways((lambda x: x[1:] * 2, lambda x: torch.cat([x, x]))), f32(ROWS, 2)),
    case(
        "size_from_data",
        both_ways((lambda x: (x[x > 0], x + 1), lambda x: (x.flatten() * 2, x - 1))),
        f32(ROWS, 2),
    ),
    case("on_a_size", lambda x: cond(x.shape[0] > 3, lambda x: x + 1, lambda x: x * 2, (x,)), f32(ROWS)),
    case(
        "check_not_reached",
        checked_in_one_branch,
        f32(4, 2),
        i64(2, low=6, high=9),
        refuse=[(f32(4, 2), i64(2, high=2))],
    ),
    case("while", halve, f32(ROWS, 2)),
    case("swap", fibonacci, f32(ROWS), f32(ROWS)),
    case("number_carry", numbers, f32(ROWS)),
    case("fill_rows", fill_rows, f32(4, 2)),
    case("writes", writes_in_branch, f32(3), f32(3), export_context=torch.no_grad, core=False),
    case("scan", module(running, cell=nn.GRUCell(3, 5)), f32(ROWS, 2, 3)),
    case("associative", linear_recurrence, f32(5, 2), f32(5, 2), core=False),
    case("nested", module(nested, layer=nn.Linear(3, 3)), f32(ROWS, 3)),
    case("fresh_draws", fresh_draws, f32(4, 8)),
]
