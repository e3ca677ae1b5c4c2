"""Compiles each model, and sets it beside the full build: size, arena, bits, speed and start.

usage: python3 bench/compiled.py FOLDER [--taper build/taper] [--seconds 0.3]

FOLDER has a folder for each model, with model.pt2 and in_*.safetensors.
"""

import json
import re
import statistics
import sys
import tempfile
import time
from pathlib import Path

from records import Table
from tailored import LEVELS, ROUNDS, Command, call, parse_options

STARTS = 9

C_PROGRAM = """
#include <stdio.h>
#include "model.h"
int main(int argc, char** argv) {
#ifdef USES_THE_MODEL
  model_model* model;
  model_inputs inputs = {0};
  model_outputs outputs;
  size_t bytes = 0;
  if (model_open(&model, argv[0], argc, argv[1], argc, NULL) || model_arena_bytes(model, &inputs, &bytes) ||
      model_run(model, &inputs, &outputs, argv[2], bytes))
    return puts(model_message(model));
#endif
  return puts(argv[0]);
}
"""


def added_bytes(folder: Path) -> int:
    (folder / "app.c").write_text(C_PROGRAM)
    sizes = []
    using: Command = ["-DUSES_THE_MODEL", folder / "libmodel.a", "-lm"]
    for more in ([], using):
        call(["cc", "-O2", folder / "app.c", *more, "-o", folder / "app"])
        sizes.append(int(call(["size", folder / "app"]).splitlines()[1].split()[3]))
    return sizes[1] - sizes[0]


def answer(command: Command, inputs: Path, level: str) -> bytes:
    """The tensors' bytes, without the header."""
    file = call([*command, "-i", inputs, "-o", "/dev/stdout"], level)
    return file[8 + int.from_bytes(file[:8], "little") :]


def has_same_bits(taper: Path, runner: Command, case: Path, levels: tuple[str, ...]) -> bool:
    return all(
        answer([taper, "run", case / "model.pt2"], inputs, level) == answer(runner, inputs, level)
        for inputs in case.glob("in_*.safetensors")
        for level in levels
    )


def timing(command: Command, seconds: float) -> tuple[float, str]:
    figures = json.loads(call([*command, "--json", "--seconds", str(seconds)]))
    return figures["median_ms"], figures["simd"]


def start_ms(runner: Command, seconds: float) -> float:
    lives = []
    for _ in range(STARTS):
        start = time.perf_counter()
        call(runner)
        lives.append(1e3 * (time.perf_counter() - start))
    return min(lives) - min(timing([*runner, "--bench"], seconds)[0] for _ in range(ROUNDS))


def row(taper: Path, case: Path, folder: Path, seconds: float) -> tuple[str, ...]:
    build: Command = [taper, "compile", case / "model.pt2", "-o", folder]
    runner: Command = [folder / "run", folder / "weights"]
    given: Command = ["-i", case / "in_0.safetensors", "--threads", "1"]
    call([*build, "--cpu", "avx2"])
    library, same = added_bytes(folder), has_same_bits(taper, runner, case, ("avx2",))
    tensors, bound = map(int, re.findall(rb"(\d+) bytes of tensors, .* bound of (\d+)", call(build))[0])
    size = (folder / "run").stat().st_size
    same = same and has_same_bits(taper, runner, case, LEVELS)
    turns = [
        (
            timing([*runner, *given, "--bench"], seconds),
            timing([taper, "bench", case / "model.pt2", *given], seconds),
        )
        for _ in range(ROUNDS)
    ]
    starts = [start_ms([*runner, *given], seconds)]
    call([*build, "--cpu", turns[0][0][1]])
    starts.append(start_ms([*runner, *given], seconds))
    return (
        f"{size:,}",
        f"{library:,}",
        f"{tensors / max(bound, 1):.2f}",
        "yes" if same else "NO",
        f"{statistics.median(ours[0] / full[0] for ours, full in turns):.2f}",
        *(f"{start:.1f}" for start in starts),
    )


def main() -> int:
    args = parse_options(__doc__)
    table = Table(
        "Model", "Runner", "Library", "Arena", "Same bits", "Time", "Start (ms)", "With `--cpu` (ms)"
    )
    with tempfile.TemporaryDirectory() as scratch:
        for model in sorted(args.folder.glob("*/model.pt2")):
            table.add(model.parent.name, *row(args.taper, model.parent, Path(scratch), args.seconds))
    table.finish("compiled")
    return 1 if any("NO" in cells for cells in table.rows) else 0


if __name__ == "__main__":
    sys.exit(main())
