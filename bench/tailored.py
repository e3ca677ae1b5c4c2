"""Builds a runner for each model, and sets it beside the full build: size, build time, bits and speed.

usage: python3 bench/tailored.py FOLDER [--taper build/taper] [--seconds 0.3]

FOLDER has a folder for each model, with model.pt2 and in_*.safetensors.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from records import ROOT, Table

LEVELS = ("baseline", "avx2", "avx512")
ROUNDS = 3

Command = list[str | Path]


def call(command: Command, level: str = "") -> bytes:
    return subprocess.run(
        command, check=True, stdout=subprocess.PIPE, env=os.environ | {"TAPER_SIMD": level}
    ).stdout


def cpu_seconds() -> float:
    """Of the commands so far. A build uses one core, so on an idle machine this is its duration."""
    times = os.times()
    return times.children_user + times.children_system


def has_same_bits(taper: Path, runner: Path, case: Path) -> bool:
    for inputs in case.glob("in_*.safetensors"):
        arguments: Command = [case / "model.pt2", "-i", inputs, "-o", "/dev/stdout"]
        if any(
            call([taper, "run", *arguments], level) != call([runner, *arguments], level) for level in LEVELS
        ):
            return False
    return True


def time_ratio(taper: Path, runner: Path, case: Path, seconds: float) -> float:
    """The two take turns, so that a drift in the machine's speed meets both."""
    arguments: Command = [case / "model.pt2", "-i", case / "in_0.safetensors", "--json", "--threads", "1"]
    arguments += ["--seconds", str(seconds)]

    def median_ms(*command: str | Path) -> float:
        return float(json.loads(call([*command, *arguments]))["median_ms"])

    return statistics.median(median_ms(runner, "--bench") / median_ms(taper, "bench") for _ in range(ROUNDS))


def demo_bytes(taper: Path, runner: Path, *options: str) -> int:
    call([taper, "build", ROOT / "examples/digits/digits.pt2", "-o", runner.parent, *options])
    return runner.stat().st_size


def parse_options(usage: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=usage, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--taper", type=Path, default=Path("build/taper"))
    parser.add_argument("--seconds", type=float, default=0.3, help="for each timing")
    return parser.parse_args()


def main() -> int:
    args = parse_options(__doc__)
    table = Table("Model", "Bytes", "With `--cpu avx2`", "Build (CPU s)", "Same bits", "Time against full")
    all_same = True
    with tempfile.TemporaryDirectory() as scratch:
        runner = Path(scratch) / "run"
        for model in sorted(args.folder.glob("*/model.pt2")):
            build: Command = [args.taper, "build", model, "-o", scratch]
            call([*build, "--cpu", "avx2"])
            narrow = runner.stat().st_size
            start = cpu_seconds()
            call(build)
            took = cpu_seconds() - start
            same = has_same_bits(args.taper, runner, model.parent)
            all_same = all_same and same
            ratio = f"{time_ratio(args.taper, runner, model.parent, args.seconds):.2f}"
            sizes = f"{runner.stat().st_size:,}", f"{narrow:,}"
            table.add(model.parent.name, *sizes, f"{took:.1f}", "yes" if same else "NO", ratio)
        plain, training = (demo_bytes(args.taper, runner, *options) for options in ([], ["--train"]))
    table.finish("tailored", f"The demo's runner has {plain:,} bytes, and {training:,} with `--train`.")
    return 0 if all_same else 1


if __name__ == "__main__":
    sys.exit(main())
