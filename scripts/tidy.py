"""Runs clang-tidy on each folder as one unit, so that the headers its files share are parsed once."""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


@dataclass
class Unit:
    folder: Path
    flags: list[str]
    sources: set[Path] = field(default_factory=set)


def parsing_flags(command: str) -> list[str]:
    """The flags of a compiler command that decide what the source means."""
    words = shlex.split(command.replace("-isystem ", "-isystem"))
    return [word for word in words if word.startswith(("-D", "-I", "-isystem", "-std="))]


def sources_of(compiled: Path) -> list[Path]:
    """CMake joins some folders already, in a file that includes their sources."""
    if compiled.parent.name != "Unity":
        return [compiled]
    return [Path(name).resolve() for name in re.findall(r'#include "(.*)"', compiled.read_text())]


def find_units(build: Path) -> list[Unit]:
    """A folder takes the flags of its first command, so SIMD code is checked at one level."""
    units: dict[Path, Unit] = {}
    for entry in json.loads((build / "compile_commands.json").read_text()):
        for source in sources_of(Path(entry["file"]).resolve()):
            if source.is_relative_to(ROOT) and not source.is_relative_to(build):
                folder = source.parent.relative_to(ROOT)
                units.setdefault(folder, Unit(folder, parsing_flags(entry["command"]))).sources.add(source)
    return sorted(units.values(), key=lambda unit: -len(unit.sources))


def is_clean(unit: Unit, build: Path) -> bool:
    joined = build / "tidy" / f"{'_'.join(unit.folder.parts)}{min(unit.sources).suffix}"
    joined.parent.mkdir(exist_ok=True)
    lines = [f'#include "{path}"  // NOLINT(bugprone-suspicious-include)\n' for path in sorted(unit.sources)]
    joined.write_text("".join(lines))
    options = [
        "--quiet",
        f"--config-file={ROOT / '.clang-tidy'}",
        f"--header-filter=^{re.escape(str(ROOT))}/",
    ]
    start = time.monotonic()
    done = subprocess.run(
        ["clang-tidy-14", *options, str(joined), "--", *unit.flags], capture_output=True, text=True
    )
    findings = done.stdout + done.stderr if done.returncode else ""
    print(f"{findings}{unit.folder}: {time.monotonic() - start:.0f} s", flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a folder that CMake has configured")
    parser.add_argument("--only", default="", help="a pattern that the folder's name must contain")
    args = parser.parse_args()
    build = args.build.resolve()
    units = [unit for unit in find_units(build) if re.search(args.only, str(unit.folder))]
    if not units:
        sys.exit("error: no folder matches")
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        verdicts = list(pool.map(lambda unit: is_clean(unit, build), units))
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
