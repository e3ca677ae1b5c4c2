"""Trains LoRA on SmolLM2-135M in taper and with PEFT, from the same adapters and on the manual's text.

Each run is a process of its own. Its time is its median step's, and its memory its peak resident set.

example: scripts/torch-python bench/lora.py
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

from records import CACHE, ROOT, Table

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"
RANK, BATCH, RATE = 8, 4, 5e-4
FOLDER = CACHE / "lora"
DATA = FOLDER / "data.safetensors"


def train_with_peft(adapter: str, steps: int, threads: int) -> None:
    """Prints the lines that taper does."""
    import torch
    import transformers as hf
    from peft import PeftModel
    from safetensors.torch import load_file

    torch.set_num_threads(threads)
    base = hf.AutoModelForCausalLM.from_pretrained(MODEL, dtype=torch.float32)
    model = PeftModel.from_pretrained(base, adapter, is_trainable=True)
    optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], RATE, weight_decay=0)
    data = load_file(DATA)
    for step in range(steps):
        rows = slice(step * BATCH, (step + 1) * BATCH)
        logits = model(data["input_ids"][rows], use_cache=False).logits
        loss = torch.nn.functional.cross_entropy(logits.flatten(0, 1), data["target"][rows].flatten())
        del logits
        loss.backward()
        optimizer.step()
        optimizer.zero_grad()
        print(json.dumps({"event": "step", "loss": loss.item(), "seconds": time.perf_counter()}))


@dataclass
class Run:
    losses: list[float]
    seconds: float
    megabytes: float


def measure(*command: object) -> Run:
    child = subprocess.Popen([str(word) for word in command], stdout=subprocess.PIPE, text=True)
    events = [event for event in map(json.loads, child.stdout or ()) if event["event"] == "step"]
    _, status, usage = os.wait4(child.pid, 0)
    if status != 0:
        sys.exit(f"error: {command[0]} failed")
    times = [b["seconds"] - a["seconds"] for a, b in itertools.pairwise(events)]
    return Run(
        [event["loss"] for event in events], statistics.median(times or [0]), usage.ru_maxrss * 1024 / 1e6
    )


def base_at(width: str, taper: str) -> Path:
    if not (FOLDER / "model.pt2").exists():
        script = ROOT / "examples/generate/export_for_training.py"
        subprocess.check_call([sys.executable, script, MODEL, *sorted(ROOT.glob("docs/*.md")), "-o", FOLDER])
    file = FOLDER / ("model.pt2" if width == "float32" else f"{width}.pt2")
    if not file.exists():
        command = [taper, "quantize", str(FOLDER / "model.pt2"), "--to", width, "-o", str(file)]
        subprocess.check_call(command, stdout=subprocess.DEVNULL)
    return file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--taper", default="build/taper")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--steps", type=int, default=30)
    parser.add_argument("--bases", nargs="+", default=["float32", "int4"], metavar="WIDTH")
    parser.add_argument("--peft", help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.peft:
        return train_with_peft(args.peft, args.steps, args.threads)
    table = Table("Trainer", "Base", "Step, s", "Peak, MB", "First loss", "Last loss", "Farthest from PEFT's")
    both = [f"--threads={args.threads}", f"--steps={args.steps}"]
    with tempfile.TemporaryDirectory() as scratch:
        options = [
            "--data",
            DATA,
            "--lora",
            RANK,
            "--batch-size",
            BATCH,
            "--no-shuffle",
            "--log-every=1",
            "-o",
            f"{scratch}/tuned",
        ]
        measure(args.taper, "train", base_at("float32", args.taper), *options, "--lr=0", "--steps=1")
        runs = {
            ("PEFT", "float32"): (
                peft := measure(sys.executable, __file__, "--peft", f"{scratch}/tuned.adapter", *both)
            )
        }
        for width in args.bases:
            runs["taper", width] = measure(
                args.taper, "train", base_at(width, args.taper), *options, f"--lr={RATE}", *both
            )
    for names, run in runs.items():
        gap = max(abs(a / b - 1) for a, b in zip(run.losses, peft.losses, strict=True))
        figures = (
            f"{run.seconds:.2f}",
            f"{run.megabytes:.0f}",
            f"{run.losses[0]:.3f}",
            f"{run.losses[-1]:.3f}",
        )
        table.add(*names, *figures, f"{gap:.3%}")
    table.finish("lora", f"{args.steps} steps on {args.threads} threads.", ("torch", "peft"))


if __name__ == "__main__":
    main()
