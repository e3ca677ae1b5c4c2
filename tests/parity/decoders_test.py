"""Hugging Face's exports with a static cache, token by token beside the eager model, at each width."""

import logging
import tempfile
import unittest
from pathlib import Path

import torch
import transformers as hf
from transformers.integrations.executorch import convert_and_export_with_cache

import taper

SMALL = {"vocab_size": 96, "hidden_size": 128, "intermediate_size": 160, "num_hidden_layers": 2}
SMALL |= {"num_attention_heads": 4, "num_key_value_heads": 2, "head_dim": 16, "initializer_range": 0.05}
PIECES = (30, 1, 2, 7, 1)


def error_of(got, want):
    return float((got.float() - want).norm() / want.norm())


class Decoders(unittest.TestCase):
    def export(self, config, dtype):
        self.enterContext(torch.no_grad())
        torch.manual_seed(0)
        model = hf.AutoModelForCausalLM.from_config(config, dtype=dtype).eval()
        cache = {"batch_size": 1, "max_cache_len": 600}
        model.generation_config = hf.GenerationConfig(
            use_cache=True, cache_implementation="static", cache_config=cache
        )
        count = torch.export.Dim("count", max=599)
        self.ids = torch.randint(96, (1, sum(PIECES)))
        program = convert_and_export_with_cache(
            model,
            self.ids[:, :3].clone(),
            torch.arange(3),
            {"input_ids": {1: count}, "cache_position": {0: count}},
        )
        path = Path(self.enterContext(tempfile.TemporaryDirectory())) / "model.pt2"
        torch.export.save(program, path)
        self.want = model.float()(self.ids, use_cache=False).logits
        return path

    def assert_near(self, loaded, tolerance):
        pieces = zip(self.ids.split(PIECES, 1), torch.arange(sum(PIECES)).split(PIECES), strict=True)
        logits = [loaded(input_ids=ids, cache_position=positions) for ids, positions in pieces]
        self.assertLess(error_of(torch.cat(logits, 1), self.want), tolerance)

    def test_a_window_with_attention_spelt_out(self):
        path = self.export(
            hf.MistralConfig(**SMALL, sliding_window=5, attn_implementation="eager"), torch.float32
        )
        self.assert_near(taper.load(path), 1e-5)
        self.assert_near(taper.load(path, exact=True), 1e-5)

    def test_float16(self):
        path = self.export(hf.Qwen3Config(**SMALL, attn_implementation="eager"), torch.float16)
        self.assert_near(taper.load(path), 5e-3)

    def test_bfloat16_and_its_quantised_files_in_both_runtimes(self):
        path = self.export(hf.LlamaConfig(**SMALL, tie_word_embeddings=True), torch.bfloat16)
        self.assert_near(taper.load(path), 0.02)
        for width, tolerance in (("int8", 0.03), ("int4", 0.3)):
            narrow = path.with_name(f"{width}.pt2")
            report = taper.quantize(path, narrow, to=width)
            self.assertEqual(
                {layer["activations"] for layer in report["layers"] if layer["weights"] == "int8"}, {"float"}
            )
            self.assert_near(taper.load(narrow), tolerance)
            self.assert_near(torch.export.load(narrow).module(), tolerance)


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    unittest.main()
