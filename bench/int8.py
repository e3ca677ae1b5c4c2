"""Times an LSTM tagger with `--int8`, beside float32 and PyTorch's quantize_dynamic, and gives the errors.

example: scripts/torch-python bench/int8.py --threads 1
"""

import argparse
import json
import statistics
import subprocess
import tempfile
import time
import warnings
from pathlib import Path

import torch
from safetensors.torch import load_file, save_file
from torch import nn

from records import Table

WORDS, LENGTH, TAGS = 5000, 64, 17
ROUNDS = 3


class Tagger(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.words = nn.Embedding(WORDS, 128)
        self.rnn = nn.LSTM(128, 256, 2, batch_first=True, bidirectional=True)
        self.head = nn.Linear(512, TAGS)

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.head(self.rnn(self.words(ids))[0]).log_softmax(-1)


def time_module(model: nn.Module, ids: torch.Tensor, seconds: float) -> float:
    model(ids)
    times: list[float] = []
    while sum(times) < seconds:
        start = time.perf_counter()
        model(ids)
        times.append(time.perf_counter() - start)
    return statistics.median(times) * 1e3


def compare(
    model: nn.Module, quantized: nn.Module, batch: int, folder: Path, args: argparse.Namespace
) -> list[str]:
    ids = torch.randint(WORDS, (batch, LENGTH))
    save_file({"ids": ids}, folder / "in")
    call: list[str | Path] = [folder / "model.pt2", "-i", folder / "in", "--threads", str(args.threads)]

    def time_taper(*options: str) -> float:
        command = [args.taper, "bench", *call, "--json", "--seconds", str(args.seconds), *options]
        return float(json.loads(subprocess.check_output(command))["median_ms"])

    # The three take turns, so that a change in the machine's speed reaches them all.
    rounds = [
        (time_taper("--int8"), time_taper(), time_module(quantized, ids, args.seconds)) for _ in range(ROUNDS)
    ]
    int8, float32, peer = (statistics.median(times) for times in zip(*rounds, strict=True))
    subprocess.run([args.taper, "run", *call, "--int8", "-o", folder / "out"], check=True)
    exact = model(ids)
    errors = [
        (answer - exact).square().mean().sqrt()
        for answer in (load_file(folder / "out")["output_0"], quantized(ids))
    ]
    speeds = [f"{figure:.2f}" for figure in (int8, float32 / int8, peer / int8)]
    return [str(batch), *speeds, *(f"{error:.1e}" for error in errors)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--taper", default="build/taper")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--seconds", type=float, default=1)
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 4, 32])
    args = parser.parse_args()

    warnings.simplefilter("ignore")
    torch.manual_seed(0)
    torch.set_num_threads(args.threads)
    model = Tagger().eval()
    quantized = torch.ao.quantization.quantize_dynamic(model, {nn.LSTM, nn.Linear}, torch.qint8)
    example = (torch.zeros(2, LENGTH, dtype=torch.int64),)
    program = torch.export.export(model, example, dynamic_shapes=({0: torch.export.Dim.DYNAMIC},))
    table = Table(
        "Batch", "`--int8`, ms", "Speed-up over float32", "Over PyTorch's int8", "RMS error", "PyTorch's"
    )
    with tempfile.TemporaryDirectory() as folder, torch.no_grad():
        torch.export.save(program, Path(folder) / "model.pt2")
        for batch in args.batches:
            table.add(*compare(model, quantized, batch, Path(folder), args))
    table.finish("int8", peers=("torch",))


if __name__ == "__main__":
    main()
