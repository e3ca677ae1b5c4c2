"""State, programs and generation."""

import itertools
import threading

import numpy as np
from arrays import load_arrays

import taper
from common import FIXTURES, Case

FOLDER = FIXTURES.parent / "generation"
ANSWERS = load_arrays(FOLDER / "answers.safetensors")
PROMPT = ANSWERS["prompt"].tolist()
LLAMA = ANSWERS["llama"].tolist()


def load(name, **options):
    return taper.load(FOLDER / f"{name}.pt2", **options)


class Generation(Case):
    def test_ids_come_one_by_one_and_a_chat_goes_on(self):
        model = load("llama")
        stream = model.generate(ANSWERS["prompt"], piece=4)
        self.assertEqual(list(itertools.islice(stream, 3)), LLAMA[:3])
        self.assertEqual(model.ids(), PROMPT + LLAMA[:3])
        self.assertEqual(list(model.generate(LLAMA[3:5], max_tokens=7)), LLAMA[5:])
        model.reset()
        self.assertEqual(
            list(model.generate(PROMPT, stop_ids=[LLAMA[5]])), LLAMA[: LLAMA.index(LLAMA[5]) + 1]
        )

    def test_a_fork_and_a_restored_model_draw_alike_unless_the_seed_differs(self):
        model = load("llama", seed=4)
        model.generate(PROMPT, max_tokens=0)
        model.save_state(self.folder / "state")
        restored = model.session()
        restored.restore_state(self.folder / "state")
        options = {"max_tokens": 12, "temperature": 5, "top_k": 30, "top_p": 0.95}
        first = list(model.fork().generate(**options))
        self.assertNotEqual(list(model.fork().generate(**options, seed=5)), first)
        self.assertEqual(list(restored.generate(**options, seed=4)), first)
        self.assertEqual(list(model.generate(**options)), first)
        with self.assertRaisesRegex(taper.Error, r"state of llama\.pt2"):
            load("ring").restore_state(self.folder / "state")

    def test_buffers_are_read_and_written_by_name(self):
        model = load("recurrent")
        self.assertEqual(model.buffers, (taper.Port("total", "total", "float32", (16,)),))
        start = model.read_buffer("total")
        logits = model(ANSWERS["prompt"])
        np.testing.assert_array_equal(start, np.full(16, 0.5, np.float32), strict=True)
        model.write_buffer("total", start[::-1])
        np.testing.assert_array_equal(model(ANSWERS["prompt"]), logits)
        with self.assertRaisesRegex(taper.Error, r"float32\[16\], but the value for it is float64"):
            model.write_buffer("total", np.zeros(16))
        with self.assertRaisesRegex(taper.Error, "no buffer named 'sum'"):
            model.write_buffer("sum", start)

    def test_a_decoder_takes_its_encoders_states(self):
        encoder = load("t5", program="encoder")
        inputs = {"encoder_hidden_states": encoder(ANSWERS["prompt"][None])}
        decoder = encoder.session(program="decoder")
        self.assertEqual(
            list(decoder.generate(PROMPT[:1], max_tokens=12, inputs=inputs)), ANSWERS["t5"].tolist()
        )
        with self.assertRaisesRegex(taper.Error, "not opened for a program named 'decoder'"):
            encoder.program("decoder")

    def test_programs_share_buffers(self):
        encoder = taper.load((FOLDER / "whisper.pt2").read_bytes(), program=["encoder", "decoder"])
        decoder = encoder.program("decoder")
        encoder(ANSWERS["sound"])
        fork, fresh = decoder.fork(), decoder.session()
        fresh.program("encoder")(ANSWERS["sound"])
        del encoder
        for model in (decoder, fork, fresh):
            self.assertEqual(list(model.generate(PROMPT, max_tokens=12)), ANSWERS["whisper"].tolist())
        stages = load("stages", program=["decode", "prefill"])
        self.assertEqual(list(stages.generate(PROMPT, max_tokens=12, prompt_program="prefill")), LLAMA)

    def test_a_full_cache_comes_after_the_ids_that_fit(self):
        ids = []
        with self.assertRaisesRegex(taper.CacheFull, "room for 32 ids"):
            for one in load("llama").generate(PROMPT):
                ids.append(one)
        self.assertEqual((len(ids), ids[:12]), (22, LLAMA))

    def test_another_thread_can_cancel(self):
        model = load("ring")
        stream = model.generate(PROMPT)
        threading.Timer(0.01, model.cancel).start()
        with self.assertRaises(taper.Cancelled):
            for _ in stream:
                pass
        self.assertEqual(len(list(model.generate(max_tokens=3))), 3)

    def test_what_is_no_list_of_ids_is_refused(self):
        model = load("llama")
        for prompt in ("text", [PROMPT], [1.5], 3):
            with self.assertRaisesRegex(TypeError, "flat list of ids"):
                model.generate(prompt)
        with self.assertRaisesRegex(taper.Error, "temperature"):
            model.generate(PROMPT, temperature=-1)
        self.assertEqual(model.ids(), [])
