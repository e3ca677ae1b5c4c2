"""Runs the commands that the ports' targets of make leave."""

import json
import re
import shutil
import subprocess
from array import array
from pathlib import Path
from typing import ClassVar

from common import BUILD, DEMO, FIXTURES, ROOT, TAPER, Case, model, read_tensors
from targets import COMMANDS, QEMU_ARM, QEMU_CORTEX, WINE, wine_server

# The mask and the bits of each, whatever its registers.
LATER_ARM = {
    "sdot": (0xFFC0F400, 0x4F80E000),
    "usmmla": (0xFFE0FC00, 0x4E80AC00),
    "smmla": (0xFFE0FC00, 0x4E80A400),
    "bfdot": (0xFFE0FC00, 0x6E40FC00),
    "fmlal": (0xFFE0FC00, 0x4E20EC00),
}
NAMES = ("cnn", "control_flow", "guards", "lookup", "nested", "recurrent", "transformer", "writes")


class Port:
    """A subclass has `taper`, the words that start its command."""

    plain: ClassVar = {}

    def test_it_answers_as_pytorch(self):
        for name in NAMES:
            with self.subTest(name):
                self.assert_answers_as_pytorch([*self.taper, "run", "--threads", "2"], name)

    def test_it_runs_quantised_models_as_the_host_does(self):
        inputs = ["-i", FIXTURES / "cnn/in_0.safetensors"]
        for width in ("bfloat16", "int8", "int4"):
            self.call(TAPER, "quantize", model("cnn"), "--to", width, "--calibrate", inputs[1], "-o", "small")
            self.call(TAPER, "run", "small", *inputs, "-o", "host", TAPER_SIMD="baseline")
            # A later Arm multiplies in bfloat16, which the host's baseline does not.
            self.call(*self.taper, "run", "small", *inputs, "-o", "port", TAPER_SIMD="baseline", **self.plain)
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
    taper = COMMANDS["arm"]
    plain: ClassVar = {"QEMU_CPU": "cortex-a76"}

    def test_each_processor_takes_the_instructions_that_it_has_and_passes_the_kernels_tests(self):
        tests = {
            "kernels": "HalfGemm.*:StoredRows.*",
            "lower": "Quantized.Products*:Quantized.WholeLines*:Quantized.Integer*",
        }
        for cpu, wanted in {"cortex-a53": set(), "cortex-a76": {"sdot"}, "max": set(LATER_ARM)}.items():
            log = ""
            for suite, names in tests.items():
                program = (f"{BUILD}-arm/tests/{suite}_test", f"--gtest_filter={names}")
                self.call(*QEMU_ARM, "-cpu", cpu, "-d", "in_asm", "-D", "log", *program)
                log += (self.folder / "log").read_text()
            words = {int(word, 16) for word in re.findall(r":  ([0-9a-f]{8}) ", log)}
            used = {name for name, (mask, bits) in LATER_ARM.items() if any(w & mask == bits for w in words)}
            self.assertEqual(used, wanted, cpu)


class Armv7(Port, Case):
    taper = COMMANDS["armv7"]


class WebAssembly(Port, Case):
    taper = COMMANDS["wasm"]


class CortexM(Case):
    built = Path(f"{BUILD}-cortex-m4")

    def test_the_example_gets_the_hosts_answers(self):
        shutil.copy(DEMO.with_name("held_out.txt"), self.folder)
        options = ["-semihosting-config", "enable=on,arg=held_out.txt", "-kernel", self.built / "digits.elf"]
        done = subprocess.run(
            [*QEMU_CORTEX, *options], cwd=self.folder, capture_output=True, text=True, check=True, timeout=60
        )
        self.assertIn("199 of 200", done.stderr)
        self.assertLess(int(re.search(r"(\d+) bytes of stack", done.stderr)[1]), 5800)
        pixels = [
            int(word)
            for line in (self.folder / "held_out.txt").read_text().splitlines()
            for word in line.split()[1:]
        ]
        header = json.dumps(
            {"pixels": {"dtype": "F32", "shape": [200, 8, 8], "data_offsets": [0, 4 * len(pixels)]}}
        ).encode()
        (self.folder / "in.safetensors").write_bytes(
            len(header).to_bytes(8, "little") + header + array("f", pixels).tobytes()
        )
        self.call(
            TAPER,
            "run",
            self.built / "digits.pt2",
            "-i",
            "in.safetensors",
            "-o",
            "host",
            TAPER_SIMD="baseline",
        )
        chances = array("f", read_tensors(self.folder / "host")["output_0"][2])
        answers = re.findall(r"(\d), at (\d+)", done.stderr)
        self.assertEqual(len(answers), 200)
        for at, (digit, millionths) in enumerate(answers):
            row = chances[10 * at : 10 * at + 10]
            self.assertEqual(int(digit), row.index(max(row)))
            self.assertAlmostEqual(int(millionths), 1e6 * max(row), delta=2)

    def test_it_fits_its_code_and_its_memory(self):
        listing = self.call("arm-none-eabi-size", "-A", self.built / "digits.elf")
        sizes = {name: int(size) for name, size in re.findall(r"^\.(\w+) +(\d+)", listing, re.MULTILINE)}
        self.assertLess(sizes["vectors"] + sizes["text"], 32_000)
        self.assertLess(sizes["stack"] + sizes["bss"] + sizes.get("data", 0), 32_000)
        self.assertNotRegex(
            self.call("arm-none-eabi-nm", self.built / "digits.elf"), r" w |alloc|__cxa|_Unwind"
        )


class Windows(Port, Case):
    built = Path(f"{BUILD}-windows")
    taper = COMMANDS["windows"]

    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.enterClassContext(wine_server())

    def test_a_c_program_needs_only_the_dll(self):
        shutil.copy(self.built / "libtaper.dll", self.folder)
        headers = ["-I", ROOT / "include", "-I", self.built / "headers"]
        source = ROOT / "examples/c/digits.c"
        self.call("x86_64-w64-mingw32-gcc-posix", *headers, source, "libtaper.dll", "-o", "digits.exe")
        self.assert_reads_digits(*WINE, "wine", "digits.exe")
