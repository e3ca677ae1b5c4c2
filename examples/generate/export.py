"""Exports distilgpt2 with its key-value cache, and checks build/generate against PyTorch, token for token.

example: python examples/generate/export.py
"""

import argparse
import subprocess
import sys
from pathlib import Path

import torch
from torch import nn
from transformers import AutoModelForCausalLM, AutoTokenizer, PreTrainedTokenizerBase, StaticCache
from transformers.convert_slow_tokenizer import bytes_to_unicode

MODEL = "distilbert/distilgpt2"
NEW_TOKENS = 40
PROMPTS = [
    "The",
    "Once upon a time, there was a small runtime that",
    "It's 1969:  they'll say \"unbelievably tiny\"...\n\nQ: What isn't a kernel?\nA:",
]
CACHE_PARTS = ("keys", "values", "cumulative_length")


class CachedDecoder(nn.Module):
    """Takes the tokens that it has not seen yet, and returns the logits of the next one.

    The cache is in buffers, which a taper Session keeps from call to call.
    """

    def __init__(self, model: nn.Module) -> None:
        super().__init__()
        self.model = model
        for i, layer in enumerate(self.empty_cache().layers):
            for part in CACHE_PARTS:
                self.register_buffer(f"{part}_{i}", getattr(layer, part))

    def empty_cache(self) -> StaticCache:
        config = self.model.config
        cache = StaticCache(config=config, max_cache_len=config.n_positions)
        cache.early_initialization(1, config.n_head, config.n_embd // config.n_head, torch.float32, "cpu")
        return cache

    def forward(self, tokens: torch.Tensor) -> torch.Tensor:
        cache = self.empty_cache()
        for i, layer in enumerate(cache.layers):
            for part in CACHE_PARTS:
                setattr(layer, part, getattr(self, f"{part}_{i}"))
        return self.model(input_ids=tokens, past_key_values=cache, logits_to_keep=1).logits[0, -1]


def vocabulary_text(tokenizer: PreTrainedTokenizerBase) -> str:
    """A line for each token, with its bytes in hexadecimal."""
    byte_of = {letter: byte for byte, letter in bytes_to_unicode().items()}
    tokens = tokenizer.convert_ids_to_tokens(range(len(tokenizer)))
    return "".join(bytes(byte_of[letter] for letter in token).hex() + "\n" for token in tokens)


def export(model: nn.Module, tokenizer: PreTrainedTokenizerBase, path: Path) -> None:
    length = torch.export.Dim("length", max=model.config.n_positions - 1)
    example = torch.tensor([[1, 2, 3]])
    program = torch.export.export(CachedDecoder(model), (example,), dynamic_shapes=({1: length},))
    torch.export.save(program, path, extra_files={"vocabulary.txt": vocabulary_text(tokenizer)})


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--generate", type=Path, default=Path("build/generate"), help="the C++ program")
    parser.add_argument("-o", "--output", type=Path, default=Path("build/distilgpt2.pt2"))
    args = parser.parse_args()
    if not args.generate.is_file():
        parser.error(f"{args.generate} does not exist: run cmake --build build --target generate")
    model, tokenizer = AutoModelForCausalLM.from_pretrained(MODEL), AutoTokenizer.from_pretrained(MODEL)
    with torch.no_grad():
        export(model.eval(), tokenizer, args.output)

    for prompt in PROMPTS:
        inputs = tokenizer(prompt, return_tensors="pt")
        theirs = model.generate(
            **inputs, max_new_tokens=NEW_TOKENS, do_sample=False, pad_token_id=tokenizer.eos_token_id
        )[0].tolist()
        command = [args.generate.resolve(), args.output, prompt, str(NEW_TOKENS), "--ids"]
        ours = [int(word) for word in subprocess.check_output(command).split()]
        if ours != theirs:
            sys.exit(f"error: taper and PyTorch disagree on {prompt!r}:\n{ours}\n{theirs}")
        print(f"{len(ours)} tokens, the same as PyTorch's: {tokenizer.decode(ours)!r}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
