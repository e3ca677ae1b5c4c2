"""The fixtures' tensors as NumPy arrays."""

import unittest

import numpy as np

from common import FIXTURES, read_tensors

DTYPES = {"F32": np.float32, "I64": np.int64, "U8": np.uint8}


def load_arrays(path):
    """They are read-only."""
    tensors = read_tensors(path).items()
    return {name: np.frombuffer(data, DTYPES[dtype]).reshape(shape) for name, (dtype, shape, data) in tensors}


def load_fixture(name, file):
    return load_arrays(FIXTURES / name / f"{file}.safetensors")


class ArrayCase(unittest.TestCase):
    def assert_close(self, got, want):
        self.assertIs(type(got), np.ndarray)
        np.testing.assert_allclose(got, want, rtol=2e-5, atol=2e-5, strict=True)

    def assert_answers(self, loaded, name, index):
        inputs = load_fixture(name, f"in_{index}")
        result = loaded(*(inputs[port.name] for port in loaded.inputs))
        outputs = result if isinstance(result, tuple) else (result,)
        want = load_fixture(name, f"out_{index}")
        self.assertEqual(len(outputs), len(want))
        for at, output in enumerate(outputs):
            self.assert_close(output, want[f"output_{at}"])
