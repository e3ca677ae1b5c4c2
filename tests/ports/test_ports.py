"""Runs the commands that `make arm armv7 windows wasm` leave."""

import json
import os
import shutil
import subprocess
from pathlib import Path

from common import BUILD, DEMO, FIXTURES, ROOT, TAPER, Case, model, read_tensors

NAMES = ("cnn", "control_flow", "guards", "lookup", "nested", "recurrent", "transformer", "writes")


class Port:
    """A subclass has `taper`, the words that start its command."""

    def test_it_answers_as_pytorch(self):
        for name in NAMES:
            with self.subTest(name):
                self.assert_answers_as_pytorch([*self.taper, "run", "--threads", "2"], name)

    def test_it_runs_quantised_models_as_the_host_does(self):
        inputs = ["-i", FIXTURES / "cnn/in_0.safetensors"]
        for width in ("bfloat16", "int8", "int4"):
            self.call(TAPER, "quantize", model("cnn"), "--to", width, "--calibrate", inputs[1], "-o", "small")
            self.call(TAPER, "run", "small", *inputs, "-o", "host", TAPER_SIMD="baseline")
            self.call(*self.taper, "run", "small", *inputs, "-o", "port", TAPER_SIMD="baseline")
            got, want = (read_tensors(self.folder / name)["output_0"][2] for name in ("port", "host"))
            self.assert_close(memoryview(got).cast("f"), memoryview(want).cast("f"))

    def test_it_takes_any_path_and_replaces_a_file(self):
        shutil.copy(model("cnn"), self.folder / "模型 ü.pt2")
        answer = self.folder / "ответ.safetensors"
        answer.write_text("older")
        self.call(*self.taper, "run", "模型 ü.pt2", "-o", answer.name)
        self.assertIn("output_0", read_tensors(answer))
        self.assertEqual([], list(self.folder.glob(".taper-*")))

    def test_it_times_a_model(self):
        figures = json.loads(self.call(*self.taper, "bench", DEMO, "--json", "--seconds", "0"))
        self.assertGreater(figures["calls"], 0)

    def test_it_refuses_with_the_hosts_statuses(self):
        (self.folder / "cut.pt2").write_bytes(model("cnn").read_bytes()[:-30])
        self.assertIn("cut.pt2", self.call(*self.taper, "run", "cut.pt2", status=1))
        self.assertIn("cannot open absent.pt2", self.call(*self.taper, "run", "absent.pt2", status=1))
        self.assertIn("cannot write", self.call(*self.taper, "run", DEMO, "-o", "absent/answer", status=1))
        self.assertIn("memory", self.call(*self.taper, "run", DEMO, "--max-memory", "1K", status=1))
        self.assertIn("run and bench", self.call(*self.taper, "quantize", status=2))

    def test_an_option_keeps_all_64_bits(self):
        self.call(*self.taper, "run", DEMO, "--seed", 2**63 - 1)
        for seed in (2**63, -(2**63) - 1, "true"):
            self.assertIn("is not from", self.call(*self.taper, "run", DEMO, f"--seed={seed}", status=1))


class Arm(Port, Case):
    taper = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu", f"{BUILD}-arm/taper")


class Armv7(Port, Case):
    taper = ("qemu-arm", "-L", "/usr/arm-linux-gnueabihf", f"{BUILD}-armv7/taper")


class WebAssembly(Port, Case):
    taper = (ROOT / "scripts/with-emscripten", "node", f"{BUILD}-wasm/taper.js")


class Windows(Port, Case):
    built = Path(f"{BUILD}-windows")
    wine = ("env", f"WINEPREFIX={built}/wine", "WINEDEBUG=-all", "LC_ALL=C.UTF-8")
    taper = (*wine, "wine", built / "taper.exe")

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        # Wine's services outlive the first command, and would keep its pipes open.
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "check": True}
        os.makedirs(cls.built / "wine", exist_ok=True)
        subprocess.run([*cls.wine, "wineserver", "--persistent=60"], **quiet)
        cls.addClassCleanup(subprocess.run, [*cls.wine, "wineserver", "--kill"])
        subprocess.run([*cls.taper, "--help"], **quiet)

    def test_a_c_program_needs_only_the_dll(self):
        shutil.copy(self.built / "libtaper.dll", self.folder)
        headers = ["-I", ROOT / "include", "-I", self.built / "headers"]
        source = ROOT / "examples/c/digits.c"
        self.call("x86_64-w64-mingw32-gcc-posix", *headers, source, "libtaper.dll", "-o", "digits.exe")
        self.assert_reads_digits(*self.wine, "wine", "digits.exe")
