"""The `taper` command of the package, and check, build, quantize and train."""

import importlib.metadata
import re
import sys
from pathlib import Path

import numpy as np
from arrays import load_arrays

import taper
from common import BUILD, DEMO, Case, model

SCRIPT = Path(sys.executable).with_name("taper")
PACKAGE = Path(taper.__file__).parent


class Package(Case):
    def test_the_command_runs_and_builds(self):
        self.assertEqual(
            self.call(SCRIPT, "--version"), f"taper {importlib.metadata.version('taper-runtime')}\n"
        )
        self.call(SCRIPT, "build", DEMO, "-o", "built")
        self.assertEqual(self.call("built/run", DEMO), self.call(SCRIPT, "run", DEMO))
        self.assertIn("did you mean run?", self.call(SCRIPT, "rnu", status=2))

    def test_the_wheel_is_small_typed_and_needs_only_what_python_does(self):
        [wheel] = (BUILD / "dist").glob("*.whl")
        self.assertLess(wheel.stat().st_size, 10_000_000)
        self.assertTrue((PACKAGE / "py.typed").exists() and (PACKAGE / "_native.pyi").exists())
        for binary in (PACKAGE / "bin/taper", taper._native.__file__):
            needed = re.findall(r"Shared library: \[(lib.*)\.so", self.call("readelf", "-d", binary))
            bundled = {path.name.partition(".so")[0] for path in PACKAGE.parent.glob("taper_runtime.libs/*")}
            self.assertLessEqual(set(needed) - bundled, {"libc", "libm", "libstdc++", "libgcc_s", "libz"})

    def test_check_reports_shapes_and_problems(self):
        report = taper.check(model("transformer").read_bytes(), shapes={"src": (7, None, 8)})
        self.assertEqual((report["outputs"][0]["shape"], report["problems"]), ([7, "src.1", 8], []))
        self.assertIn("acme::blur", str(taper.check(model("custom_ops"))["problems"]))
        with self.assertRaisesRegex(taper.Error, "did you mean --nodes"):
            taper.check(DEMO, node=True)

    def test_build_takes_several_models_and_options(self):
        built = taper.build(
            model("gru"), model("cnn").read_bytes(), output=self.folder / "two", cpu="baseline"
        )
        for name in ("gru", "cnn"):
            self.assert_answers_as_pytorch([built / "run"], name)
        with self.assertRaisesRegex(taper.Error, "acme::blur"):
            taper.build(model("custom_ops"), output=self.folder / "none")

    def test_compile_takes_bytes_and_shapes(self):
        built = taper.compile(model("cnn").read_bytes(), output=self.folder / "compiled", cpu="baseline")
        self.assert_answers_as_pytorch([built / "run"], "cnn", built / "weights")
        self.assertNotIn("ARENA_BYTES", (built / "model.h").read_text())
        taper.compile(DEMO, output=built, shapes={"pixels": (1, None, 8)}, source_only=True)
        self.assertIn("DIGITS_ARENA_BYTES", (built / "digits.h").read_text())

    def test_quantize_calibrates_on_arrays(self):
        pixels = load_arrays(DEMO.with_name("held_out.safetensors"))["pixels"].astype(np.float32)
        small = self.folder / "small.pt2"
        calls = ({"pixels": part} for part in np.split(pixels[:20], 2))
        report = taper.quantize(DEMO.read_bytes(), small, to="int8", calibrate=calls, max_error=0.05)
        self.assertEqual(report["bytes_after"], small.stat().st_size)
        self.assertIn("int8_calibrated", [layer["activations"] for layer in report["layers"]])
        agree = taper.load(small)(pixels).argmax(1) == taper.load(DEMO)(pixels).argmax(1)
        self.assertGreater(agree.mean(), 0.98)
        for calibrate, complaint in (([], "is empty"), ({"pixels": pixels * np.nan}, "holds a NaN")):
            with self.assertRaisesRegex(taper.Error, complaint):
                taper.quantize(DEMO, self.folder / "none.pt2", to="int8", calibrate=calibrate)
        self.assertFalse((self.folder / "none.pt2").exists())

    def train(self, output, **options):
        data = load_arrays(DEMO.with_name("seen.safetensors"))
        untrained = DEMO.with_name("untrained.pt2")
        return taper.train(
            untrained, data, self.folder / output, eval_model=DEMO, probabilities=True, **options
        )

    def test_train_learns_from_arrays(self):
        held_out = DEMO.with_name("held_out.safetensors")
        epochs = self.train("trained.pt2", epochs=3, validation=held_out)
        self.assertEqual([epoch["epoch"] for epoch in epochs], [1, 2, 3])
        trained = taper.load(self.folder / "trained.pt2")
        arrays = load_arrays(held_out)
        accuracy = np.mean(trained(arrays["pixels"].astype(np.float32)).argmax(1) == arrays["target"])
        self.assertGreater(accuracy, 0.9)
        self.assertAlmostEqual(accuracy, epochs[-1]["validation_accuracy"])

    def test_an_interrupted_training_leaves_a_checkpoint(self):
        def interrupt(_):
            raise KeyboardInterrupt

        with self.assertRaises(KeyboardInterrupt):
            self.train("stopped.pt2", epochs=10**6, progress=interrupt)
        self.assertEqual([path.name for path in self.folder.glob("stopped*")], ["stopped.pt2.checkpoint"])
