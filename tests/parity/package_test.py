"""The Python package beside PyTorch: its tensors and classes, and taper.verify."""

import collections
import dataclasses
import io
import unittest

import numpy as np
import torch
from torch import nn

import taper
from case import module

Pair = collections.namedtuple("Pair", "low high")
torch.utils._pytree._register_namedtuple(Pair, serialized_type_name="package_test.Pair")


@dataclasses.dataclass
class Answer:
    logits: torch.Tensor
    extra: torch.Tensor | None = None


torch.export.register_dataclass(Answer, serialized_type_name="package_test.Answer")


def export(function, *args, **kwargs):
    return torch.export.export(
        function if isinstance(function, nn.Module) else module(function), args, kwargs
    )


def saved(program):
    archive = io.BytesIO()
    torch.export.save(program, archive)
    return archive.getvalue()


class Tensors(unittest.TestCase):
    def test_each_dtype_goes_in_and_comes_out_as_pytorchs(self):
        integers = ["bool", "uint8", "int8", "int16", "int32", "int64"]
        for dtype in [*integers, "float16", "bfloat16", "float32", "float64"]:
            x = torch.arange(6).reshape(2, 3).to(getattr(torch, dtype)).t()
            torch.testing.assert_close(taper.load(export(lambda _, x: x + x, x))(x), x + x)

    def test_gradients_and_pending_negations_are_no_obstacle(self):
        x = torch.randn(3)
        double = taper.load(export(lambda _, x: x * 2, x))
        torch.testing.assert_close(double(x.clone().requires_grad_()), x * 2)
        torch.testing.assert_close(double(torch.complex(x, x).conj().imag), x * -2)

    def test_bfloat16_comes_as_dlpack_to_those_who_give_numpy(self):
        result = taper.load(export(lambda _, x: x.bfloat16(), torch.ones(2)))(np.array([1, 2.5], "f4"))
        self.assertEqual(torch.from_dlpack(result).tolist(), [1, 2.5])

    def test_a_write_reaches_the_tensor(self):
        x = torch.zeros(3)
        taper.load(export(lambda _, x: x.add_(1) * 2, x.clone()))(x)
        self.assertEqual(x.tolist(), [1, 1, 1])


class Containers(unittest.TestCase):
    def test_classes_and_constants_go_in_and_come_out(self):
        def forward(_, pair, answer, mode, *, table):
            return Answer(pair.high - answer.logits), Pair(table[3], 2.5), {7: [mode, None, True]}

        x = torch.ones(2)
        args, kwargs = (Pair(x, x * 5), Answer(x * 2), "fast"), {"table": {3: x * 4}}
        program = export(forward, *args, **kwargs)
        answer, pair, _ = taper.load(program)(*args, **kwargs)
        self.assertEqual((type(answer), type(pair)), (Answer, Pair))
        loaded = taper.load(saved(program))
        answer, pair, rest = loaded(*args, **kwargs)
        self.assertEqual([answer.logits.tolist(), answer[0].tolist(), answer.extra], [[3, 3], [3, 3], None])
        self.assertEqual([pair.low.tolist(), pair.high, rest], [[4, 4], 2.5, {7: ["fast", None, True]}])
        with self.assertRaisesRegex(taper.Error, "fixed input '.*' at 'fast'"):
            loaded(*args[:2], "slow", **kwargs)


class Noisy(nn.Module):
    """taper's random numbers are not PyTorch's, so the two part at one known node."""

    def __init__(self):
        super().__init__()
        self.fc = nn.Linear(8, 8)
        self.register_buffer("calls", torch.zeros(()))

    def forward(self, x, noise):
        self.calls += 1
        y = self.fc(x).relu_().max(1).values
        return (y + torch.rand_like(y) * noise).exp() * self.calls


class Verify(unittest.TestCase):
    def test_it_passes_and_changes_nothing(self):
        program = export(Noisy(), torch.randn(4, 8), torch.zeros(()))
        for form in (program, saved(program), program.run_decompositions()):
            self.assertIsNone(taper.verify(form))
        self.assertEqual(program.state_dict["calls"], 0)

    def test_it_names_the_first_node_that_differs(self):
        program = export(Noisy(), torch.randn(4, 8), torch.zeros(()))
        for form in (program, saved(program)):
            with self.assertRaisesRegex(taper.Mismatch, "4 of 4 elements differ") as raised:
                taper.verify(form, (np.ones((4, 8), "f4"), torch.ones(())))
            self.assertEqual((raised.exception.node, raised.exception.op), ("rand_like", "aten::rand_like"))
            self.assertRegex(raised.exception.source, r"^package_test.py:\d+$")

    def test_it_takes_numbers_half_precision_and_control_flow(self):
        def forward(_, x, scale):
            return torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,)).bfloat16() * scale, x.nonzero().shape[
                0
            ]

        self.assertIsNone(taper.verify(export(forward, torch.randn(5), 3)))


if __name__ == "__main__":
    unittest.main()
