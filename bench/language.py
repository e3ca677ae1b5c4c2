"""What the benchmarks of language models share: Hugging Face's export, and calls of it."""

import json
import subprocess
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
import transformers as hf
from safetensors.torch import save_file
from transformers.integrations.executorch import convert_and_export_with_cache

from runtimes import Timer


def export_with_cache(model: Any, slots: int, file: Path) -> None:
    cache = {"batch_size": 1, "max_cache_len": slots}
    model.generation_config = hf.GenerationConfig(
        use_cache=True, cache_implementation="static", cache_config=cache
    )
    count = torch.export.Dim("count", max=slots - 1)
    shapes = {"input_ids": {1: count}, "cache_position": {0: count}}
    with torch.no_grad():
        program = convert_and_export_with_cache(model, torch.tensor([[1, 2, 3]]), torch.arange(3), shapes)
    torch.export.save(program, file)


@dataclass
class Calls:
    """Each gives the model `count` of the tokens, from position `first` on."""

    taper: Path
    model: Path
    tokens: list[int]
    scratch: Path
    threads: int = 1

    def command(self, name: str, first: int, count: int) -> list[str | Path]:
        file = self.scratch / f"{first}_{count}.safetensors"
        if not file.exists():
            ids = torch.tensor([self.tokens[first : first + count]])
            save_file({"input_ids": ids, "cache_position": torch.arange(first, first + count)}, file)
        return [self.taper, name, self.model, "-i", file, "--threads", str(self.threads)]

    def run(self, first: int, count: int) -> Path:
        logits = self.scratch / "logits.safetensors"
        subprocess.check_call([*self.command("run", first, count), "-o", logits])
        return logits

    def timer(self, first: int, count: int) -> Timer:
        command = [*self.command("bench", first, count), "--json", "--seconds"]
        return lambda seconds: json.loads(subprocess.check_output([*command, str(seconds)]))["median_ms"]
