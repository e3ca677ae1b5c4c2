"""Measures taper as a process: its start, its memory, changing lengths, idle threads and shared cores.

It uses the race's exports.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy
from safetensors.numpy import load_file

from records import CACHE, Record, new_parser, record, rounded
from tables import process_tables

MODELS = ("resnet18", "minilm")
TEXT_MODEL = "minilm"
POOL_SIZES = (8, 32, 64)
ATTENTION_MODEL, ATTENTION_LENGTHS = "encoder_layer", (512, 5120)
STARTS = 5
BUSY_ROUNDS, BUSY_SECONDS = 2, 1

Command = list[str | Path]


def report_of(command: Command) -> Record:
    return dict(json.loads(subprocess.check_output(command)))


def wall_ms(command: Command) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return (time.perf_counter() - start) * 1e3


def peak_resident_bytes(command: Command) -> int:
    """Through GNU time, since a direct child would start with this process's own peak."""
    done = subprocess.run(["time", "--format=%M", *command], check=True, capture_output=True)
    return int(done.stderr.split()[-1]) * 1024


def calls_made(command: Command, processes: int) -> int:
    running = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(processes)]
    return sum(json.loads(process.communicate()[0])["calls"] for process in running)


def exported(name: str, file: str = "model.pt2") -> Path:
    path = CACHE / "models" / name / file
    if not path.exists():
        sys.exit(f"error: {path} is missing; run bench/export.py")
    return path


@dataclass
class Meter:
    taper: Path
    probe: Path
    scratch: Path

    def as_npy(self, arrays: list[numpy.ndarray]) -> list[Path]:
        paths = [self.scratch / f"{i}.npy" for i in range(len(arrays))]
        for path, array in zip(paths, arrays, strict=True):
            numpy.save(path, array)
        return paths

    def inputs_in_order(self, name: str) -> list[numpy.ndarray]:
        arrays = load_file(exported(name, "inputs.safetensors"))
        return [
            arrays[port["name"]]
            for port in report_of([self.taper, "info", exported(name), "--json"])["inputs"]
        ]

    def run_once(self, name: str, inputs: Path) -> Command:
        return [self.taper, "run", exported(name), "-i", inputs, "--threads", "1"]

    def memory(self, name: str, inputs: Path) -> Record:
        peak = peak_resident_bytes(self.run_once(name, inputs))
        return {"peak_bytes": peak} | report_of([self.probe, "memory", exported(name), inputs])

    def start(self, name: str) -> Record:
        inputs = exported(name, "inputs.safetensors")
        script = Path(__file__).with_name("onnx_start.py")
        peer: Command = [sys.executable, script, exported(name, "model.onnx")]
        peer += self.as_npy(self.inputs_in_order(name))
        turns = [(wall_ms(self.run_once(name, inputs)), report_of(peer)) for _ in range(STARTS)]
        return self.memory(name, inputs) | {
            "ms": rounded(min(own for own, _ in turns)),
            "onnxruntime_ms": rounded(min(theirs["ms"] for _, theirs in turns)),
            "onnxruntime_bytes": min(theirs["bytes"] for _, theirs in turns),
        }

    def attention(self, length: int) -> Record:
        [example] = self.inputs_in_order(ATTENTION_MODEL)
        [inputs] = self.as_npy([numpy.resize(example, (1, length, example.shape[-1]))])
        return self.memory(ATTENTION_MODEL, inputs)

    def threads(self, name: str) -> Record:
        inputs = exported(name, "inputs.safetensors")
        bench: Command = [self.taper, "bench", exported(name), "-i", inputs, "--json", "--threads", "2"]
        bench += ["--seconds", str(BUSY_SECONDS)]
        turns = [(calls_made(bench, 1), calls_made(bench, 2)) for _ in range(BUSY_ROUNDS)]
        return report_of([self.probe, "idle", exported(name), inputs]) | {
            "calls_alone": max(alone for alone, _ in turns),
            "calls_together": max(together for _, together in turns),
        }

    def pool(self, name: str, threads: int) -> Record:
        return report_of(
            [self.probe, "pool", exported(name), exported(name, "inputs.safetensors"), str(threads)]
        )


def main() -> None:
    args = new_parser(__doc__).parse_args()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[:2])
    with tempfile.TemporaryDirectory() as scratch:
        meter = Meter(args.build / "taper", args.build / "probe", Path(scratch))
        figures = {
            "start": {name: meter.start(name) for name in MODELS},
            "lengths": {TEXT_MODEL: report_of([meter.probe, "lengths", exported(TEXT_MODEL)])},
            "attention": {str(length): meter.attention(length) for length in ATTENTION_LENGTHS},
            "threads": {name: meter.threads(name) for name in MODELS},
            "pool": {f"`{name}` on {n}": meter.pool(name, n) for name in MODELS for n in POOL_SIZES},
        }
    print("\n\n".join(process_tables(figures).values()))
    record(args.results, "process", figures, ["onnxruntime"])


if __name__ == "__main__":
    main()
