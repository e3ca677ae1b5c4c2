"""find_nan on models that PyTorch exports, and taper.verify on files in a fresh process."""

import math
import re
import sys
import unittest

import torch
import transformers as hf
from torch import nn

import taper
from case import module
from common import DEMO, FIXTURES, TAPER, Case


class Faulty(nn.Module):
    def forward(self, x):
        with torch.no_grad():
            shifted = x - 1
        return shifted.log()


def find_nan(function, *args, **parts):
    return taper.load(torch.export.export(module(function, **parts), args)).find_nan(*args)


def masked(x):
    return x.masked_fill(x < 1, -math.inf)


class FindNan(Case):
    def test_the_command_names_the_node_its_module_its_line_and_its_operands(self):
        net = module(
            lambda m, x: masked(x).softmax(0) + m.inner(x).sum(), inner=nn.Sequential(nn.ReLU(), Faulty())
        )
        torch.export.save(torch.export.export(net, (torch.tensor([0.5, 3, 9]),)), self.folder / "net.pt2")
        error = self.call(TAPER, "run", "net.pt2", "--find-nan", "--dump", "inner.1", "-o", "out", status=1)
        self.assertRegex(
            error, r"aten::log \(node log, inspection_test.py:\d+\) makes a NaN, in the module inner.1\n"
        )
        self.assertRegex(
            error,
            r"operand \w+: 3 of float32, from -0.5 to 8\n"
            r"  result log: 3 of float32, 1 NaN, the rest from 0.69",
        )
        self.assertIn(b'"inner.1"', (self.folder / "out").read_bytes())
        self.assertIn("No node makes", self.call(TAPER, "run", DEMO, "--find-nan"))

    def test_each_way_to_a_nan_or_an_infinity(self):
        x = torch.tensor([0.0, 2, 300])
        self.assertIsNone(
            find_nan(lambda _, x: (masked(x).softmax(0), x[x > 999].sum(), torch.fft.fft(x)), x)
        )
        for function, node, words in (
            (lambda _, x: masked(x) * 2, "masked_fill", "makes an infinity"),
            (lambda _, x: masked(x - 999).softmax(0), "softmax", "makes a NaN"),
            (lambda _, x: (x.half() * 300).float(), "mul", "1 infinite.*to 600"),
            (lambda _, x: (x / 0).argmax(), "div", "operand other: 0"),
            (
                lambda _, x: (1 / x).clamp(max=9) + (x - 1).sqrt(),
                "reciprocal",
                "begins elsewhere: aten::sqrt",
            ),
            (lambda _, x: (x - 1).sqrt_().add_(1), "sqrt_", "from -1 to 299"),
            (lambda m, x: x * m.weight, "mul", "reads a NaN from 'weight'"),
            (
                lambda _, x: torch.cond(x.sum() > 0, lambda x: (-x).sqrt(), torch.cos, (x,)),
                "cond",
                "makes a NaN",
            ),
        ):
            finding = find_nan(function, x, weight=nn.Parameter(torch.tensor(math.nan)))
            self.assertEqual(finding.node, node)
            self.assertTrue(re.search(words, finding.message, re.DOTALL), finding.message)


class Verify(Case):
    def test_saved_models_of_transformers_and_quantised_ones(self):
        sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 4}
        bert = hf.BertModel(hf.BertConfig(vocab_size=64, **sizes)).eval()
        torch.export.save(torch.export.export(bert, (torch.randint(64, (1, 5)),)), self.folder / "bert.pt2")
        taper.quantize(self.folder / "bert.pt2", self.folder / "int4.pt2", to="int4")
        taper.quantize(
            DEMO, self.folder / "int8.pt2", to="int8", calibrate=DEMO.with_name("typical.safetensors")
        )
        files = ["bert.pt2", "int4.pt2", "int8.pt2", *FIXTURES.parent.glob("caches/*/model.pt2")]
        script = "import sys, taper\nfor file in sys.argv[1:]: taper.verify(file, report=print)"
        printed = self.call(sys.executable, "-c", script, *files)
        errors = [float(word) for word in printed.split()]
        self.assertEqual(len(errors), len(files))
        self.assertTrue(0 < errors[0] < 1e-5 and max(errors) < 0.05, errors)

    def test_a_write_bumps_the_inputs_version(self):
        x, y = torch.ones(2), torch.ones(2)
        model = taper.load(torch.export.export(module(lambda _, x, y: x.add_(y) * 2), (x.clone(), y)))
        product = x * torch.ones(2, requires_grad=True)
        model(x, y)
        self.assertEqual(y._version, 0)
        self.assertRaisesRegex(RuntimeError, "modified by an inplace", product.sum().backward)
        with torch.inference_mode():
            model(torch.ones(2), y)


if __name__ == "__main__":
    unittest.main()
