"""The Python package beside PyTorch: its tensors and classes, and taper.verify."""

import collections
import dataclasses
import enum
import functools
import io
import pickle
import unittest

import numpy as np
import torch
from torch import nn
from torchvision import tv_tensors

import taper
from case import module

Pair = collections.namedtuple("Pair", "low high")
torch.utils._pytree._register_namedtuple(Pair, serialized_type_name="package_test.Pair")


@dataclasses.dataclass
class Answer:
    logits: torch.Tensor
    extra: torch.Tensor | None = None


torch.export.register_dataclass(Answer, serialized_type_name="package_test.Answer")


class Side(enum.Enum):
    LEFT = 1
    RIGHT = 2


class Mode(enum.StrEnum):
    FAST = "fast"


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

    def test_any_byte_but_zero_is_true(self):
        mask = np.array([255, 0, 2, 1] * 5, np.uint8).view(bool)
        for given in (mask, mask[::2], mask[:3]):
            program = export(lambda _, mask: (mask.sum(), mask.nonzero()), torch.from_numpy(given != 0))
            count, places = taper.load(program)(given)
            self.assertEqual(
                (count, places[:, 0].tolist()), (np.count_nonzero(given), given.nonzero()[0].tolist())
            )

    def test_a_large_buffer_can_be_reset_after_a_cancel(self):
        counter = module(lambda self, x: self.total.add_(x)[-1] * 1, total=torch.zeros(1 << 20))
        loaded = taper.load(export(counter, torch.ones(())), threads=2)
        first = loaded(1.0)
        loaded.cancel()
        loaded.reset()
        self.assertEqual(loaded(1.0), first)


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
        with self.assertRaisesRegex(taper.Error, "fixed input '.*extra' at None"):
            loaded(args[0], Answer(x, x), "fast", **kwargs)
        swapped = collections.namedtuple("Swapped", "high low")(x * 5, x)
        answer, pair, _ = pickle.loads(pickle.dumps(loaded(swapped, *args[1:], **kwargs)))
        self.assertEqual([answer.logits.tolist(), answer.extra, pair.high], [[3, 3], None, 2.5])

    def test_keys_may_be_enums_and_tuples(self):
        def forward(_, table):
            left, pair, fast = table.values()
            return {Side.RIGHT: left + 1, (0, (Side.LEFT,)): pair[: len(left) // 2], (): fast * 2}

        for mapping in (dict, functools.partial(collections.defaultdict, list)):
            table = mapping({key: torch.randn(8) for key in (Side.LEFT, (1, "a"), Mode.FAST)})
            archive = saved(export(forward, table))
            # Under another module's name, the class cannot be found.
            for form in (archive, archive.replace(b"__main__:", b"__away__:")):
                loaded = taper.load(form)
                for given in (mapping(reversed(table.items())), loaded.sample_inputs()[0][0]):
                    results = {key: torch.as_tensor(value) for key, value in loaded(given).items()}
                    torch.testing.assert_close(results, forward(None, table))
            self.assertIs(next(iter(taper.load(archive)(table))), Side.RIGHT)

    def test_two_tuples_as_keys_are_no_dataclass(self):
        table = collections.OrderedDict({("a", "b"): torch.ones(1), (): torch.zeros(1)})
        self.assertEqual(list(taper.load(saved(export(lambda _, table: table, table)))(table)), list(table))

    def test_guards_name_inputs_by_such_keys(self):
        def forward(_, table):
            left, pair, fast = table.values()
            return left * 2 if left.shape[0] > pair.shape[0] + fast.shape[0] else left

        table = {Side.LEFT: torch.ones(9), (1,): torch.ones(3), Mode.FAST: torch.ones(4)}
        shapes = (dict.fromkeys(table, (torch.export.Dim.AUTO,)),)
        loaded = taper.load(saved(torch.export.export(module(forward), (table,), dynamic_shapes=shapes)))
        self.assertEqual(loaded(table | {(1,): torch.ones(2)}).sum(), 18)
        with self.assertRaisesRegex(taper.Error, "under the condition"):
            loaded(table | {(1,): torch.ones(5)})

    def test_samples_may_overlap_or_be_torchvisions(self):
        x = torch.arange(12.0).reshape(3, 4)
        boxes = tv_tensors.BoundingBoxes(x, format="XYXY", canvas_size=(9, 9))
        for args in (
            (x[1:], x[:-1]),
            (x, x),
            (x[0].expand(3, 4), x),
            (x.flatten().unfold(0, 4, 2), x[0]),
            (tv_tensors.Mask(x), boxes),
        ):
            for function in (lambda _, a, b: a - b * 2, lambda _, a, b: b.add_(1) + a.shape[0]):
                program = export(function, *args)
                loaded = taper.load(saved(program))
                want = function(None, *(arg.clone() for arg in args))
                self.assertEqual(loaded(*loaded.sample_inputs()[0]).tolist(), want.tolist())
                self.assertIsNone(taper.verify(program))

    def test_a_class_that_pytorch_cannot_save_and_a_none_that_is_left_out(self):
        x = torch.tensor([1.0, 3.0, 2.0])
        program = export(lambda _, x, mask=None: x.topk(1), x, None)
        self.assertEqual(taper.load(program)(x).indices.tolist(), [1])
        self.assertIsNone(taper.verify(program))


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
    def setUp(self):
        torch.manual_seed(1)

    def test_it_passes_and_changes_nothing(self):
        program = export(Noisy(), torch.randn(4, 8), torch.zeros(()))
        for form in (program, saved(program), program.run_decompositions()):
            self.assertIsNone(taper.verify(form))
        self.assertEqual(program.state_dict["calls"], 0)

    def test_it_names_the_first_node_that_differs(self):
        program = export(Noisy(), torch.randn(4, 8), torch.zeros(()))
        for form in (program, saved(program)):
            with self.assertRaisesRegex(taper.Mismatch, "of 4 elements differ") as raised:
                taper.verify(form, (np.ones((4, 8), "f4"), torch.ones(())))
            self.assertEqual((raised.exception.node, raised.exception.op), ("rand_like", "aten::rand_like"))
            self.assertRegex(raised.exception.source, r"^package_test.py:\d+$")

    def test_it_finds_a_difference_wherever_it_hides(self):
        def in_a_buffer(self, x):
            self.total.add_(torch.rand_like(x))
            return x * 2

        def in_an_input(_, x):
            return (x * 2, x.add_(torch.rand_like(x)))[0]

        def in_a_block(_, x):
            with torch.no_grad():
                y = torch.rand_like(x).cos()
            return torch.empty_like(x).copy_(x) + y

        def after_fresh_memory(_, x):
            return torch.empty_like(x).copy_(x) + torch.rand_like(x)

        def behind_a_mask(_, x):
            return torch.rand_like(x).masked_fill(x > 0, -1e4)

        def in_small_values(_, x):
            return torch.rand_like(x) * 1e-5

        for forward in (
            in_a_buffer,
            in_an_input,
            in_a_block,
            after_fresh_memory,
            behind_a_mask,
            in_small_values,
        ):
            program = export(module(forward, total=torch.zeros(50)), torch.linspace(-1, 2, 50))
            for form in (program, program.run_decompositions()):
                with (
                    self.subTest(forward.__name__),
                    self.assertRaisesRegex(taper.Mismatch, "part at aten::rand"),
                ):
                    taper.verify(form)

    def test_it_takes_numbers_half_precision_and_control_flow(self):
        def forward(_, x, scale):
            return torch.cond(x.sum() > 0, torch.sin, torch.cos, (x,)).bfloat16() * scale, x.nonzero().shape[
                0
            ]

        self.assertIsNone(taper.verify(export(forward, torch.randn(5), 3)))
        self.assertIsNone(taper.verify(saved(export(forward, torch.randn(5).bfloat16(), 3))))
        self.assertIsNone(taper.verify(export(forward, torch.tensor(1.0), 3), (2.0, 3)))


if __name__ == "__main__":
    unittest.main(warnings="ignore")
