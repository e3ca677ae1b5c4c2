"""Measures `taper check` on a model with 2 GB of weights, and on graphs of growing length.

usage: scripts/torch-python bench/check_scaling.py [--taper build/taper] [--folder build/check_scaling]

It fails unless the heavy model takes under a second and 100 MB, and ten times the nodes take at most 15 times
as long. The models are exported once, and kept in the folder.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from records import Table

HEAVY_WIDTH = 4096
HEAVY_LAYERS = 32
REPEATS = (10, 100, 1000)
RUNS = 7


def export(path: Path, width: int, layers: int) -> None:
    import torch

    class Residual(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.layers = torch.nn.ModuleList(torch.nn.Linear(width, width) for _ in range(layers))

        def forward(self, x: torch.Tensor) -> torch.Tensor:
            for layer in self.layers:
                x = x + torch.nn.functional.gelu(layer(torch.nn.functional.layer_norm(x, (width,))))
            return x

    dynamic = {0: torch.export.Dim("batch"), 1: torch.export.Dim("length")}
    program = torch.export.export(Residual(), (torch.randn(2, 5, width),), dynamic_shapes=(dynamic,))
    torch.export.save(program, path)


def lengthen(source: Path, path: Path, repeats: int) -> None:
    """Chains copies of the graph, which is far quicker than exporting so many nodes."""
    with zipfile.ZipFile(source) as old, zipfile.ZipFile(path, "w") as new:
        for entry in old.infolist():
            data = old.read(entry)
            if entry.filename.endswith("models/model.json"):
                model = json.loads(data)
                repeat_graph(model["graph_module"], repeats)
                data = json.dumps(model).encode()
            new.writestr(entry.filename, data)


def repeat_graph(module: dict[str, Any], repeats: int) -> None:
    graph = module["graph"]
    nodes = json.dumps(graph["nodes"])
    made = [node["outputs"][0]["as_tensor"]["name"] for node in graph["nodes"]]
    last = made[-1]
    for copy in range(1, repeats):
        names = {name: f"{name}_copy{copy}" for name in made} | {"x": last}

        def rename(item: dict[str, Any], names: dict[str, str] = names) -> dict[str, Any]:
            return {"name": names.get(item["name"], item["name"])} if list(item) == ["name"] else item

        graph["nodes"] += json.loads(nodes, object_hook=rename)
        graph["tensor_values"] |= {names[name]: graph["tensor_values"][name] for name in made}
        last = names[made[-1]]
    graph["outputs"][0]["as_tensor"]["name"] = last
    module["signature"]["output_specs"][0]["user_output"]["arg"]["as_tensor"]["name"] = last


def made_once(path: Path, make: Callable[[Path], None]) -> Path:
    if not path.exists():
        unfinished = path.with_suffix(".partial.pt2")
        if (child := os.fork()) == 0:
            make(unfinished)
            os._exit(0)
        if os.waitpid(child, 0)[1] != 0:
            sys.exit(f"cannot write {path}")
        unfinished.rename(path)
    return path


def measure(taper: str, model: Path, width: int) -> tuple[float, float]:
    """The median time in seconds, and the peak resident memory in MB."""
    seconds, peak = [], 0
    for _ in range(RUNS):
        start = time.perf_counter()
        command = [taper, "check", str(model), "--shape", f"x=8,128,{width}"]
        process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        seconds.append(time.perf_counter() - start)
        peak = max(peak, usage.ru_maxrss)
        if process.returncode != 0:
            sys.exit(f"the check of {model} failed")
    return statistics.median(seconds), peak * 1024 / 1e6


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--taper", default="build/taper")
    parser.add_argument("--folder", type=Path, default=Path("build/check_scaling"))
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)

    heavy = made_once(args.folder / "heavy.pt2", lambda path: export(path, HEAVY_WIDTH, HEAVY_LAYERS))
    seconds, megabytes = measure(args.taper, heavy, HEAVY_WIDTH)
    table = Table("Model", "Seconds", "Peak memory (MB)")
    table.add(f"{heavy.stat().st_size / 1e9:.2f} GB of weights", f"{seconds:.2g}", f"{megabytes:.0f}")
    passed = seconds < 1 and megabytes < 100

    block = made_once(args.folder / "block.pt2", lambda path: export(path, 16, 10))
    before = None
    for repeats in REPEATS:
        model = made_once(args.folder / f"{repeats}.pt2", partial(lengthen, block, repeats=repeats))
        seconds, megabytes = measure(args.taper, model, 16)
        table.add(f"{40 * repeats:,} nodes", f"{seconds:.2g}", f"{megabytes:.0f}")
        passed = passed and (before is None or seconds < 15 * before)
        before = seconds
    table.finish("check")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
