"""Compares one process with two ranks on a large Llama, for taper-mpi and for PyTorch's DTensor on gloo.

Each process has one thread. usage: bench/python bench/sharding.py [--layers 1 --width 256]
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import torch
import transformers
from safetensors.torch import load_file, save_file
from torch import distributed
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.tensor import Replicate
from torch.distributed.tensor.parallel import ColwiseParallel, RowwiseParallel, parallelize_module

from records import ROOT, Table

HEAD_WIDTH = 64
VOCABULARY = 16000
RANKS = 2

Command = list[str | Path]


class Logits(torch.nn.Module):
    def __init__(self, layers: int, width: int) -> None:
        super().__init__()
        torch.manual_seed(0)
        config = transformers.LlamaConfig(
            hidden_size=width,
            num_hidden_layers=layers,
            num_attention_heads=width // HEAD_WIDTH,
            num_key_value_heads=max(width // HEAD_WIDTH // 4, RANKS),
            intermediate_size=width * 11 // 4,
            vocab_size=VOCABULARY,
            use_cache=False,
        )
        self.net = transformers.LlamaForCausalLM(config).eval()

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.net(input_ids=ids)[0]


@dataclass
class Result:
    ms: float
    peak_bytes: int | None  # of the largest rank


def export(args: argparse.Namespace, folder: Path) -> None:
    model = Logits(args.layers, args.width)
    ids = torch.randint(VOCABULARY, (1, args.tokens))
    save_file({"ids": ids}, folder / "in.safetensors")
    with torch.no_grad():
        save_file({"output_0": model(ids)}, folder / "want.safetensors")
    torch.export.save(torch.export.export(model, (ids,)), folder / "model.pt2")


def require_right(got: torch.Tensor, folder: Path) -> None:
    torch.testing.assert_close(got, load_file(folder / "want.safetensors")["output_0"], rtol=1e-3, atol=1e-3)


def measure_taper(args: argparse.Namespace, folder: Path, ranks: int) -> Result:
    launcher: Command = (
        ["mpirun", "--allow-run-as-root", "--oversubscribe", "-n", str(ranks)] if ranks > 1 else []
    )
    tool = args.build / ("taper-mpi" if ranks > 1 else "taper")
    call: Command = [folder / "model.pt2", "-i", folder / "in.safetensors", "--threads", "1"]
    peaks = folder / "peaks"
    peaks.write_text("")
    meter: Command = ["/usr/bin/time", "--format=%M", "--append", "--output", peaks]
    subprocess.run([*launcher, *meter, tool, "run", *call, "-o", folder / "got.safetensors"], check=True)
    require_right(load_file(folder / "got.safetensors")["output_0"], folder)
    report = subprocess.check_output(
        [*launcher, tool, "bench", *call, "--json", "--seconds", str(args.seconds)]
    )
    return Result(json.loads(report)["median_ms"], max(map(int, peaks.read_text().split())) * 1024)


def parallelize(model: Logits) -> None:
    styles = {f"model.layers.*.self_attn.{name}_proj": ColwiseParallel() for name in "qkv"} | {
        "model.embed_tokens": RowwiseParallel(input_layouts=Replicate()),
        "model.layers.*.self_attn.o_proj": RowwiseParallel(),
        "model.layers.*.mlp.gate_proj": ColwiseParallel(),
        "model.layers.*.mlp.up_proj": ColwiseParallel(),
        "model.layers.*.mlp.down_proj": RowwiseParallel(),
        "lm_head": ColwiseParallel(output_layouts=Replicate()),
    }
    parallelize_module(model.net, init_device_mesh("cpu", (RANKS,)), styles)


def run_pytorch_rank(rank: int, ranks: int, args: argparse.Namespace, folder: Path) -> None:
    torch.set_num_threads(1)
    with torch.no_grad():
        distributed.init_process_group("gloo", f"file://{folder}/store{ranks}", rank=rank, world_size=ranks)
        model = Logits(args.layers, args.width)
        if ranks > 1:
            parallelize(model)
        ids = load_file(folder / "in.safetensors")["ids"]
        require_right(model(ids).clone(), folder)
        samples: list[float] = []
        goes_on = torch.ones(1)
        while goes_on.item():
            start = time.perf_counter()
            model(ids).sum()  # waits for the last collective
            samples.append(time.perf_counter() - start)
            goes_on.fill_(len(samples) < 3 or sum(samples) < args.seconds)
            distributed.broadcast(goes_on, 0)
    if rank == 0:
        (folder / "pytorch_ms").write_text(str(statistics.median(samples) * 1e3))
    distributed.destroy_process_group()


def measure_pytorch(args: argparse.Namespace, folder: Path, ranks: int) -> Result:
    """Each rank builds the whole model before it is cut, so its peak says nothing."""
    torch.multiprocessing.spawn(run_pytorch_rank, (ranks, args, folder), nprocs=ranks)
    return Result(float((folder / "pytorch_ms").read_text()), None)


def cells(one: Result, two: Result) -> list[str]:
    peaks = [""] * 3
    if one.peak_bytes and two.peak_bytes:
        ratio = two.peak_bytes / one.peak_bytes
        peaks = [f"{one.peak_bytes / 1e6:.0f}", f"{two.peak_bytes / 1e6:.0f}", f"{ratio:.2f}"]
    return [f"{one.ms:.0f}", f"{two.ms:.0f}", f"{one.ms / two.ms:.2f}", *peaks]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--layers", type=int, default=10)
    parser.add_argument("--width", type=int, default=2048)
    parser.add_argument("--tokens", type=int, default=128)
    parser.add_argument("--seconds", type=float, default=10)
    args = parser.parse_args()
    if not (args.build / "taper-mpi").exists():
        sys.exit(f"error: {args.build / 'taper-mpi'} is missing; run make")
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        export(args, folder)
        print(f"{(folder / 'model.pt2').stat().st_size / 1e9:.2f} GB, {args.tokens} tokens\n")
        table = Table(
            "Runtime",
            "1 process, ms",
            "2 ranks, ms",
            "Speed-up",
            "1 process, peak MB",
            "Each rank, peak MB",
            "Ratio",
        )
        for name, measure in (("taper", measure_taper), ("PyTorch, DTensor", measure_pytorch)):
            table.add(name, *cells(measure(args, folder, 1), measure(args, folder, RANKS)))
    table.finish("sharding", peers=("torch",))


if __name__ == "__main__":
    main()
