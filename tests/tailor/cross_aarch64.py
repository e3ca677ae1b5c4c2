"""Builds a project for 64-bit Arm and runs it under qemu-user. It needs `make arm`."""

import os
import shutil
from pathlib import Path

from common import BUILD, DEMO, PROJECT, ROOT, TAPER, Case, model

NAMES = ("cnn", "transformer", "recurrent", "lookup", "writes")
QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]
TOOLCHAIN = f"-DCMAKE_TOOLCHAIN_FILE={ROOT / 'cmake/aarch64-linux-gnu.cmake'}"
PORT = Path(f"{BUILD}-arm")
ZLIB = f"-DCMAKE_PREFIX_PATH={PORT}/zlib"


class Arm(Case):
    def test_a_cross_built_runner_uses_neon_and_answers_as_pytorch(self):
        options = [f"-DTAPER_EXECUTABLE={TAPER}", f"-DMODELS={';'.join(str(model(name)) for name in NAMES)}"]
        self.call("cmake", "-S", PROJECT, "-B", "own", TOOLCHAIN, ZLIB, f"-DTAPER_SOURCE={ROOT}", *options)
        self.call("cmake", "-S", ROOT, "-B", PORT, "-DTAPER_TESTS=ON", *options)
        self.call("cmake", "--build", PORT, "--parallel", os.cpu_count(), "--target", "app", "runtime_run")
        built = PORT / "tests/tailor/project"
        runner = built / "runtime_run"
        self.assertRegex(self.call("aarch64-linux-gnu-objdump", "-d", runner), r"fmla\s+v\d+\.4s")
        for name in NAMES:
            self.assert_answers_as_pytorch([*QEMU, runner], name)
        self.assert_app_runs_only([*QEMU, built / "app"], "cnn", "norm")

    def test_a_compiled_models_project_builds_under_a_toolchain_file(self):
        for name in NAMES:
            shutil.copy(model(name), self.folder / f"{name}.pt2")
        self.call(TAPER, "compile", *(f"{name}.pt2" for name in NAMES), "--source-only", "-o", "all")
        built = self.build_project("all", "all-arm", TOOLCHAIN)
        for name in NAMES:
            self.assert_answers_as_pytorch([*QEMU, built / "run", "--program", name], name, "all/weights")
        self.assertNotRegex(
            self.call("aarch64-linux-gnu-nm", "-u", built / "libcnn.a"), r"_Z|alloc|__cxa|_Unwind"
        )

    def test_taper_compile_builds_the_example_under_a_toolchain_file(self):
        self.call("cmake", "--install", BUILD, "--prefix", "host")
        options = [
            TOOLCHAIN,
            ZLIB,
            f"-Dtaper_DIR={self.folder}/host/lib/cmake/taper",
            f"-DTAPER_EXECUTABLE={TAPER}",
        ]
        built = self.build_project(ROOT / "examples/compiled", "digits-arm", *options)
        read = self.call(
            "sh", "-c", '"$@" < "$0"', DEMO.with_name("held_out.txt"), *QEMU, built / "read_digits"
        )
        self.assertIn("199 of 200", read)
