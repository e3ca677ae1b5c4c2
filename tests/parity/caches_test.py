"""The Python package with transformers' own caches, for a loop of tokens beside the eager model.

usage: caches_test.py Listed|Described, since a process can register a class with PyTorch in only one way
"""

import copy
import io
import logging
import unittest
from unittest import mock

import torch
import transformers as hf
from transformers.exporters.exporter_dynamo import DynamoConfig, DynamoExporter
from transformers.integrations.executorch import register_dynamic_cache_export_support

import taper

FREE = torch.export.Dim.AUTO
SMALL = {"vocab_size": 20, "hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2}
SMALL |= {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.3}


def ids(count):
    return torch.randint(20, (2, count))


def load_saved(program):
    archive = io.BytesIO()
    torch.export.save(program, archive)
    return taper.load(archive.getvalue())


class CacheCase(unittest.TestCase):
    def setUp(self):
        self.enterContext(torch.no_grad())
        torch.manual_seed(0)

    def assert_same_tokens(self, loaded, model, given, name="input_ids"):
        """Each side goes on from the other's cache."""
        ours = theirs = given["past_key_values"]
        for count in (1, 2, 1):
            given = given | {name: ids(count)}
            got = loaded(**given | {"past_key_values": theirs})
            want = model(**given | {"past_key_values": copy.deepcopy(ours)})
            torch.testing.assert_close(got.logits, want.logits, rtol=1e-4, atol=1e-4)
            ours, theirs = got.past_key_values, want.past_key_values
            self.assertIs(type(ours), type(theirs))


class Listed(CacheCase):
    def export(self, model, cache):
        register_dynamic_cache_export_support()
        lists = [{2: FREE} for layer in cache.layers if layer.keys is not None]
        shapes = {"input_ids": {1: FREE}, "past_key_values": [lists, lists]}
        given = {"input_ids": ids(2), "past_key_values": cache}
        return torch.export.export(model, (), given, dynamic_shapes=shapes)

    def test_a_prompt_and_then_tokens(self):
        mistral = hf.MistralForCausalLM(hf.MistralConfig(**SMALL, sliding_window=12))
        for model in (hf.LlamaForCausalLM(hf.LlamaConfig(**SMALL)).eval(), mistral.eval()):
            empty = hf.DynamicCache(config=model.config)
            prefill = load_saved(self.export(model, empty))
            cache = prefill(input_ids=ids(3), past_key_values=empty).past_key_values
            program = self.export(model, cache)
            for loaded in (load_saved(program), taper.load(program)):
                self.assert_same_tokens(loaded, model, {"past_key_values": cache})
            taper.verify(program)
            with self.assertRaisesRegex(taper.Error, "exported with an empty cache"):
                prefill(input_ids=ids(3), past_key_values=cache)

    def test_the_result_is_not_copied_into_its_class(self):
        model = hf.LlamaForCausalLM(hf.LlamaConfig(**SMALL)).eval()
        cache = model(ids(3)).past_key_values
        loaded = taper.load(self.export(model, cache))
        with mock.patch("torch.cat", side_effect=AssertionError):
            result = loaded(input_ids=ids(1), past_key_values=cache)
        self.assertIsInstance(result, hf.modeling_outputs.CausalLMOutputWithPast)
        self.assertEqual((cache.get_seq_length(), result.past_key_values.get_seq_length()), (3, 4))


class Described(CacheCase):
    def export(self, model, given):
        return DynamoExporter().export(model, copy.deepcopy(given), DynamoConfig(dynamic=True))

    def test_an_encoder_and_a_decoder(self):
        config = hf.T5Config(vocab_size=20, d_model=16, d_kv=4, d_ff=24, num_layers=2, num_heads=4)
        model = hf.T5ForConditionalGeneration(config).eval()
        first = model(input_ids=ids(6), decoder_input_ids=ids(3))
        given = {
            "encoder_outputs": (first.encoder_last_hidden_state,),
            "decoder_input_ids": ids(2),
            "past_key_values": first.past_key_values,
        }
        program = self.export(model, given)
        for loaded in (load_saved(program), taper.load(program)):
            self.assert_same_tokens(loaded, model, given, "decoder_input_ids")
            caches = (first.past_key_values, loaded(**given).past_key_values)
            self.assertIs(*(cache.cross_attention_cache.layers[1].keys for cache in caches))
        taper.verify(program)

    def test_a_sliding_window_is_refused_past_the_position_that_the_export_fixed(self):
        model = hf.MistralForCausalLM(hf.MistralConfig(**SMALL, sliding_window=12)).eval()
        given = {"input_ids": ids(2), "past_key_values": model(ids(3)).past_key_values}
        loaded = load_saved(self.export(model, given))
        result = loaded(**given)
        torch.testing.assert_close(result.logits, model(**copy.deepcopy(given)).logits, rtol=1e-4, atol=1e-4)
        with self.assertRaisesRegex(taper.Error, r"layers\[0\].cumulative_length' at 3"):
            loaded(**given | {"past_key_values": result.past_key_values})


if __name__ == "__main__":
    logging.disable(logging.WARNING)
    unittest.main()
