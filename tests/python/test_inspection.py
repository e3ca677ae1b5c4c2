"""Looking inside a call, users' operators, and the floats that NumPy lacks."""

import ml_dtypes
import numpy as np
from arrays import ArrayCase, load_arrays, load_fixture

import taper
from common import BUILD, DEMO, ROOT, Case, forge, model

CUSTOM = ROOT / "examples/custom_op"


def in_bfloat16(program, _):
    """Leaves one ReLU."""
    graph = program["graph_module"]["graph"]
    for value in graph["tensor_values"].values():
        value["dtype"] = 13
    for node in graph["nodes"]:
        node["target"], node["inputs"] = (
            "torch.ops.aten.relu.default",
            [{**node["inputs"][0], "name": "self"}],
        )


class Inspection(ArrayCase, Case):
    def test_dump_gives_nodes_and_modules(self):
        digits = taper.load(DEMO)
        pixels = np.linspace(0, 16, 128, dtype=np.float32).reshape(2, 8, 8)
        values = digits.dump(["div", "layers.[12]", "softmax"], pixels=pixels)
        self.assertEqual(list(values), ["div", "layers.1", "layers.2", "softmax"])
        self.assert_close(values["div"], pixels[:, None] / 16)
        self.assert_close(values["layers.2"], np.maximum(values["layers.1"], 0))
        self.assert_close(values["softmax"], digits(pixels))
        self.assertRaisesRegex(taper.Error, "did you mean softmax", digits.dump, "softmux", pixels)

    def test_looking_changes_no_buffer_and_no_input(self):
        stateful = taper.load(model("writes"))
        inputs = {name: array.copy() for name, array in load_fixture("writes", "in_0").items()}
        stateful(**inputs)
        before = [array.copy() for array in inputs.values()] + [
            stateful.read_buffer(port.name) for port in stateful.buffers
        ]
        dumped = stateful.dump("*", **inputs)
        self.assertIsNone(stateful.find_nan(**inputs))
        np.testing.assert_equal(
            [*inputs.values(), *(stateful.read_buffer(port.name) for port in stateful.buffers)], before
        )
        np.testing.assert_array_equal(dumped["mul"], stateful(**inputs)[1])

    def test_find_nan_names_an_input(self):
        finding = taper.load(DEMO).find_nan(np.full((1, 8, 8), np.nan, np.float32))
        self.assertEqual((finding.node, finding.op), ("unsqueeze", "aten::unsqueeze"))
        self.assertIn("reads a NaN from 'pixels'", str(finding))

    def test_a_library_of_operators_loads(self):
        trend = taper.load(CUSTOM / "trend.pt2", libraries=[BUILD / "libacme.so"])
        got = trend(*load_arrays(CUSTOM / "input.safetensors").values())
        self.assert_close(got, load_arrays(CUSTOM / "expected.safetensors")["output_0"])
        self.assertRaisesRegex(taper.Error, "acme::", taper.load, CUSTOM / "trend.pt2")
        self.assertRaisesRegex(taper.Error, "cannot load", taper.load, DEMO, libraries="absent.so")

    def test_bfloat16_goes_in_and_comes_out(self):
        relu = taper.load(forge("custom_ops", self.folder / "relu.pt2", in_bfloat16))
        x = np.linspace(-3, 3, 12).reshape(3, 4).astype(ml_dtypes.bfloat16).T
        y = relu(x)
        self.assertEqual(y.dtype, x.dtype)
        np.testing.assert_array_equal(relu(y).astype(np.float32), np.maximum(x.astype(np.float32), 0))
