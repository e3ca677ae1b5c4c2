"""What the tests in Python share. TAPER_BUILD names the build folder."""

import array
import json
import os
import re
import subprocess
import tempfile
import unittest
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("TAPER_BUILD", ROOT / "build")).resolve()
TAPER = BUILD / "taper"
FIXTURES = ROOT / "tests/fixtures/models"
PROJECT = ROOT / "tests/tailor/project"
DEMO = ROOT / "examples/digits/digits.pt2"


def model(name):
    return FIXTURES / name / "model.pt2"


def forge(name, target, edit):
    """Writes a fixture again, after edit(program, files) has changed its JSON or its other entries."""
    with zipfile.ZipFile(model(name)) as old:
        files = {entry.partition("/")[2]: old.read(entry) for entry in old.namelist()}
    program = json.loads(files.pop("models/model.json"))
    edit(program, files)
    with zipfile.ZipFile(target, "w") as new:
        for entry, data in {"models/model.json": json.dumps(program), **files}.items():
            new.writestr(f"model/{entry}", data)
    return target


def read_tensors(path):
    data = path.read_bytes()
    start = 8 + int.from_bytes(data[:8], "little")
    header = json.loads(data[8:start])
    header.pop("__metadata__", None)
    return {
        name: (item["dtype"], item["shape"], data[start:][slice(*item["data_offsets"])])
        for name, item in header.items()
    }


def operators_in(binary):
    """The operators whose schemas are in a file."""
    return {name.decode() for name in re.findall(rb"(?:aten|taper|acme)::[\w.]+(?=\()", binary.read_bytes())}


class Case(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory(prefix="taper é ")))

    @classmethod
    def call(cls, *command, status=0, **environment):
        """Gives standard output, or standard error where the command is to fail."""
        done = subprocess.run(
            [str(word) for word in command],
            capture_output=True,
            text=True,
            cwd=cls.folder,
            env=os.environ | environment,
        )
        assert done.returncode == status, f"{command} gave {done.returncode}:\n{done.stdout}{done.stderr}"
        return done.stderr if status else done.stdout

    @classmethod
    def build(cls, name, *arguments):
        cls.call(TAPER, "build", *arguments, "-o", cls.folder / name)
        return cls.folder / name / "run"

    @classmethod
    def build_project(cls, source, name, *options):
        cls.call("cmake", "-S", source, "-B", name, "-G", "Ninja", *options)
        cls.call("cmake", "--build", name)
        return cls.folder / name

    def assert_reads_digits(self, *command, **environment):
        out = self.call(*command, DEMO, DEMO.with_name("held_out.txt"), **environment)
        self.assertIn("199 of 200 held-out digits", out)

    def assert_close(self, got, want):
        self.assertEqual(len(got), len(want))
        for ours, theirs in zip(got, want, strict=True):
            self.assertAlmostEqual(ours, theirs, delta=2e-5 * (1 + abs(theirs)))

    def assert_answers_as_pytorch(self, command, name, path=None):
        calls = sorted((FIXTURES / name).glob("in_*.safetensors"))
        self.assertTrue(calls)
        for inputs in calls:
            self.call(*command, path or model(name), "-i", inputs, "-o", "answer")
            got = read_tensors(self.folder / "answer")
            want = read_tensors(inputs.with_name(inputs.name.replace("in_", "out_")))
            self.assertEqual(got.keys(), want.keys())
            for key, (dtype, shape, data) in want.items():
                self.assertEqual(got[key][:2], (dtype, shape))
                code = "f" if dtype == "F32" else "B"
                self.assert_close(array.array(code, got[key][2]), array.array(code, data))

    def assert_app_runs_only(self, command, name, other):
        printed = [float(line) for line in self.call(*command, model(name)).split()]
        want = read_tensors(FIXTURES / name / "out_0.safetensors")["output_0"][2]
        self.assert_close(printed, array.array("f", want))
        self.assertIn("this build of taper lacks", self.call(*command, model(other), status=1))
