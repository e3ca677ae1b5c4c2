"""How each port's command is started."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

from common import BUILD, ROOT

QEMU_ARM = ("qemu-aarch64", "-L", "/usr/aarch64-linux-gnu")
QEMU_CORTEX = ("qemu-system-arm", "-M", "mps2-an386", "-display", "none", "-nic", "none", "-monitor", "none")
WINE = ("env", f"WINEPREFIX={BUILD}-windows/wine", "WINEDEBUG=-all", "LC_ALL=C.UTF-8")
COMMANDS = {
    "arm": (*QEMU_ARM, f"{BUILD}-arm/taper"),
    "armv7": ("qemu-arm", "-L", "/usr/arm-linux-gnueabihf", f"{BUILD}-armv7/taper"),
    "wasm": (ROOT / "scripts/with-emscripten", "node", f"{BUILD}-wasm/taper.js"),
    "windows": (*WINE, "wine", f"{BUILD}-windows/taper.exe"),
}


@contextmanager
def wine_server():
    """Wine's services outlive the first command, and would keep its pipes open."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "check": True}
    os.makedirs(Path(f"{BUILD}-windows/wine"), exist_ok=True)
    subprocess.run([*WINE, "wineserver", "--persistent=600"], **quiet)
    try:
        subprocess.run([*COMMANDS["windows"], "--help"], **quiet)
        yield
    finally:
        subprocess.run([*WINE, "wineserver", "--kill"])
        subprocess.run([*WINE, "wineserver", "--wait"])
