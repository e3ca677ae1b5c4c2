"""Where exports are cached, and the file that keeps what the benchmarks measured."""

import argparse
import json
import os
import platform
import re
import sys
from importlib import metadata
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
RESULTS = ROOT / "bench/results.json"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "taper" / "bench"
# By their packages' names.
PEERS = {
    "torch": "PyTorch",
    "onnxruntime": "ONNX Runtime",
    "openvino": "OpenVINO",
    "executorch": "ExecuTorch",
}

Record = dict[str, Any]


def new_parser(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument(
        "--build", type=Path, default=ROOT / "build", help="the folder that taper is built in"
    )
    parser.add_argument("--results", type=Path, default=RESULTS, help="the results file")
    return parser


def cpu_name() -> str:
    """With its family and model, since a virtual machine may give only the brand."""
    fields = dict(re.findall(r"^(.+?)\s*: (.*)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE))
    if "model name" not in fields or "cpu family" not in fields:
        return platform.machine()
    return f"{fields['model name']} (family {fields['cpu family']}, model {fields['model']})"


def rounded(value: float) -> float:
    return float(f"{value:.4g}")


def write_whole(path: Path, text: str) -> None:
    draft = path.with_name(f"{path.name}.draft")
    draft.write_text(text)
    draft.replace(path)


def record(path: Path, section: str, figures: Record, peers: list[str]) -> None:
    """Replaces one section. Each names its own CPU and versions, since they are measured apart."""
    sections = json.loads(path.read_text()) if path.exists() else {}
    versions = {peer: metadata.version(peer) for peer in peers}
    sections[section] = {"cpu": cpu_name(), "versions": versions, **figures}
    text = json.dumps(dict(sorted(sections.items())), indent=1)
    one_line_rows = re.sub(r"\{[^{}]*\}", lambda row: json.dumps(json.loads(row[0])), text)
    write_whole(path, one_line_rows + "\n")


class Table:
    """Prints its rows as they are measured, and keeps them for a page of the manual."""

    def __init__(self, *heads: str) -> None:
        self.heads = heads
        self.rows: list[tuple[str, ...]] = []
        print(*heads, sep=" | ")

    def add(self, *cells: str) -> None:
        self.rows.append(cells)
        print(*cells, sep=" | ", flush=True)

    def finish(self, section: str, note: str = "", peers: tuple[str, ...] = ()) -> None:
        """A run with options is not the one that the manual describes, so it is not recorded."""
        print(note)
        if not any(argument.startswith("--") for argument in sys.argv):
            rows = [" | ".join(cells) for cells in (self.heads, *self.rows)]
            record(RESULTS, section, {"note": note, "table": rows}, list(peers))
