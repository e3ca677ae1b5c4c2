"""Builds a project for 64-bit Arm and runs it under qemu-user. TAPER_ARM_ROOT holds the zlib for Arm."""

import os

from common import BUILD, PROJECT, ROOT, TAPER, Case, model

NAMES = ("cnn", "transformer", "recurrent", "lookup", "writes")
QEMU = ["qemu-aarch64", "-L", "/usr/aarch64-linux-gnu"]


class Arm(Case):
    def test_a_cross_built_runner_uses_neon_and_answers_as_pytorch(self):
        built = BUILD / "aarch64"
        options = [
            f"-DCMAKE_TOOLCHAIN_FILE={ROOT / 'cmake/aarch64-linux-gnu.cmake'}",
            f"-DCMAKE_PREFIX_PATH={os.environ['TAPER_ARM_ROOT']}/usr",
            "-DZLIB_USE_STATIC_LIBS=ON",
            f"-DTAPER_SOURCE={ROOT}",
            f"-DTAPER_EXECUTABLE={TAPER}",
            "-DTAPER_WERROR=ON",
            "-DTAPER_QUICK_BUILD=ON",
            f"-DMODELS={';'.join(str(model(name)) for name in NAMES)}",
        ]
        self.call("cmake", "-S", PROJECT, "-B", built, "-G", "Ninja", *options)
        self.call("cmake", "--build", built, "--parallel", os.cpu_count())
        runner = built / "runtime_run"
        self.assertRegex(self.call("aarch64-linux-gnu-objdump", "-d", runner), r"fmla\s+v\d+\.4s")
        for name in NAMES:
            self.assert_answers_as_pytorch([*QEMU, runner], name)
        self.assert_app_runs_only([*QEMU, built / "app"], "cnn", "norm")
