"""Checks other decoders against PyTorch's logits, and times a token at position 16 with few slots and many.

The models have seeded random weights, four layers and a width of 256.
"""

import logging
import tempfile
from pathlib import Path
from typing import Any

import torch
import transformers as hf
from safetensors.torch import load_file

from language import Calls, export_with_cache
from race import best_times
from records import Table, new_parser

SIZES = {"vocab_size": 8000, "hidden_size": 256, "intermediate_size": 768, "num_hidden_layers": 4}
SIZES |= {"num_attention_heads": 8, "num_key_value_heads": 2, "head_dim": 32, "max_position_embeddings": 4096}
EXPERTS = {"num_local_experts": 4, "num_experts_per_tok": 2, "experts_implementation": "grouped_mm"}
GPT2 = {"vocab_size": 8000, "n_embd": 256, "n_layer": 4, "n_head": 4, "n_positions": 4096}
DECODERS: dict[str, tuple[Any, dict[str, Any]]] = {
    "Qwen3": (hf.Qwen3Config, SIZES),
    "Mistral, with a window of 8": (hf.MistralConfig, SIZES | {"sliding_window": 8}),
    "Mixtral, with 4 experts": (hf.MixtralConfig, SIZES | EXPERTS),
    "Phi-3, with attention spelt out": (
        hf.Phi3Config,
        SIZES | {"attn_implementation": "eager", "pad_token_id": 0},
    ),
    "GPT-2": (hf.GPT2Config, GPT2),
}
SLOTS = (64, 4096)


def main() -> None:
    parser = new_parser(__doc__)
    args = parser.parse_args()
    logging.disable(logging.WARNING)
    table = Table("Decoder", "Largest error of a logit", "ms with 64 slots", "With 4,096", "Ratio")
    for name, (configuration, settings) in DECODERS.items():
        torch.manual_seed(0)
        model = hf.AutoModelForCausalLM.from_config(configuration(**settings)).eval()
        tokens = torch.randint(8000, (40,)).tolist()
        with tempfile.TemporaryDirectory() as scratch, torch.no_grad():
            want = model(torch.tensor([tokens]), use_cache=False).logits
            error, timers = 0.0, {}
            for slots in SLOTS:
                calls = Calls(args.build / "taper", Path(scratch) / f"{slots}.pt2", tokens, Path(scratch))
                export_with_cache(model, slots, calls.model)
                error = max(error, (load_file(calls.run(0, len(tokens)))["output_0"] - want).abs().max())
                timers[str(slots)] = calls.timer(16, 1)
            few, many = best_times(timers, 0.3, 1).values()
        table.add(name, f"{error:.1e}", f"{few:.3f}", f"{many:.3f}", f"{many / few:.2f}")
    table.finish("decoders", "It uses one core, in float32.", ("torch",))


if __name__ == "__main__":
    main()
