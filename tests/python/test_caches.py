"""Exports that take and return transformers' caches, with neither that library nor PyTorch."""

import copy
import json
import pickle
from types import SimpleNamespace

import numpy as np
from arrays import ArrayCase

import taper
from common import FIXTURES

CACHES = FIXTURES.parent / "caches"
ID_NAMES = {"listed": "input_ids", "described": "decoder_input_ids"}


def load_with_sample(name):
    loaded = taper.load(CACHES / name / "model.pt2")
    return loaded, loaded.sample_inputs()[1]


class Caches(ArrayCase):
    def test_what_comes_out_goes_in_again(self):
        for name, ids in ID_NAMES.items():
            for carry in (
                lambda cache: cache,
                copy.deepcopy,
                lambda cache: pickle.loads(pickle.dumps(cache)),
            ):
                loaded, given = load_with_sample(name)
                length = given["past_key_values"].get_seq_length()
                for call in json.loads((CACHES / name / "tokens.json").read_text()):
                    result = loaded(**given | {ids: np.array(call["ids"])})
                    self.assert_close(result.logits, np.array(call["logits"], np.float32))
                    length += len(call["ids"][0])
                    self.assertEqual(result.past_key_values.get_seq_length(), length)
                    given["past_key_values"] = carry(result.past_key_values)

    def test_a_cache_is_also_its_plain_containers(self):
        loaded, given = load_with_sample("listed")
        cache = given["past_key_values"]
        self.assertIs(cache.layers[1].values, cache.value_cache[1])
        plain = {"key_cache": cache.key_cache, "value_cache": cache["value_cache"]}
        self.assert_close(loaded(**given | {"past_key_values": plain}).logits, loaded(**given).logits)

        loaded, given = load_with_sample("described")
        cache = given["past_key_values"]
        self.assertIs(cache.cross_attention_cache.layers[0].keys, cache[4])
        self.assert_close(loaded(**given | {"past_key_values": list(cache)}).logits, loaded(**given).logits)

    def test_what_passes_through_is_not_copied_unless_it_is_strided(self):
        loaded, given = load_with_sample("described")
        layer = given["past_key_values"].cross_attention_cache.layers[1]
        layer.keys.flags.writeable = False
        layer.values = np.asfortranarray(layer.values)
        result = loaded(**given)
        self.assertIs(result.encoder_last_hidden_state, given["encoder_outputs"][0])
        returned = result.past_key_values.cross_attention_cache.layers[1]
        self.assertIs(returned.keys, layer.keys)
        self.assertTrue(returned.values.flags.c_contiguous)
        self.assert_close(returned.values, layer.values)

    def test_a_cache_of_another_form_is_refused(self):
        loaded, given = load_with_sample("listed")
        layers = given["past_key_values"].layers
        empty = SimpleNamespace(keys=None, values=None)
        layers[1].sliding_window = 4
        for wrong, message in ((layers, r"windows \[None, 4\]"), ([empty, empty], "is empty")):
            with self.assertRaisesRegex(taper.Error, message):
                loaded(**given | {"past_key_values": SimpleNamespace(layers=wrong)})

        loaded, given = load_with_sample("described")
        cache = given["past_key_values"]
        with self.assertRaisesRegex(TypeError, "EncoderDecoderCache, not DynamicCache"):
            loaded(**given | {"past_key_values": cache.self_attention_cache})
        cache.is_updated[1] = False
        with self.assertRaisesRegex(taper.Error, r"fixed input 'past_key_values.is_updated\[1\]' at True"):
            loaded(**given)
        cache.self_attention_cache.layers.pop()
        with self.assertRaisesRegex(taper.Error, "layers' has 1 items"):
            loaded(**given)
