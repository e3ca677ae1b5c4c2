"""Exports a Hugging Face language model without a cache, and cuts text files into examples for `taper train`.

example: python examples/generate/export_for_training.py HuggingFaceTB/SmolLM2-135M-Instruct notes.txt -o smol
         taper train smol/model.pt2 --data smol/data.safetensors --lora 8 --batch-size 4 -o tuned.pt2
"""

import argparse
from collections.abc import Iterable
from pathlib import Path

import torch
import transformers as hf
from safetensors.torch import save_file
from torch.export import Dim


def export(model: hf.PreTrainedModel, file: Path) -> None:
    model.config.use_cache = False
    example = torch.zeros(2, 8, dtype=torch.int64)
    shapes = ({0: Dim.DYNAMIC, 1: Dim.DYNAMIC},)
    torch.export.save(torch.export.export(model.eval(), (example,), dynamic_shapes=shapes), file)


def write_examples(
    tokenizer: hf.PreTrainedTokenizerBase, texts: Iterable[Path], length: int, file: Path
) -> None:
    """The target of each token is the next one."""
    ids = [token for text in texts for token in tokenizer.encode(text.read_text("utf-8-sig"), verbose=False)]
    if len(ids) <= length:
        raise SystemExit(f"error: the text has only {len(ids)} tokens: give more, or a lower --length")
    rows = torch.tensor(ids).unfold(0, length + 1, length)
    save_file({"input_ids": rows[:, :-1].clone(), "target": rows[:, 1:].clone()}, file)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", help="a name on the Hugging Face hub, or a folder")
    parser.add_argument("texts", nargs="+", type=Path, help="files in UTF-8")
    parser.add_argument(
        "-o", "--output", type=Path, required=True, help="gets model.pt2 and data.safetensors"
    )
    parser.add_argument("--length", type=int, default=256, help="of an example, in tokens")
    args = parser.parse_args()
    args.output.mkdir(parents=True, exist_ok=True)
    write_examples(
        hf.AutoTokenizer.from_pretrained(args.model),
        args.texts,
        args.length,
        args.output / "data.safetensors",
    )
    export(
        hf.AutoModelForCausalLM.from_pretrained(args.model, dtype=torch.float32), args.output / "model.pt2"
    )


if __name__ == "__main__":
    main()
