"""taper.load, and calls of what it gives."""

import array
import gc
import importlib.util
import os
import shutil

import numpy as np
from arrays import ArrayCase, load_fixture

import taper
from common import Case, model


class Foreign:
    """Another library's tensor, which speaks only DLPack."""

    def __init__(self, values):
        self.values = values

    def __dlpack__(self, **options):
        return self.values.__dlpack__(**options)


class Loading(ArrayCase, Case):
    def test_pytorch_is_not_there(self):
        self.assertIsNone(importlib.util.find_spec("torch"))

    def test_a_model_is_a_path_or_bytes_that_need_not_be_kept(self):
        odd = shutil.copy(model("cnn"), self.folder / os.fsdecode(b"a \xff.pt2"))
        data = bytearray(model("cnn").read_bytes())
        models = [taper.load(source) for source in (odd, str(odd), bytes(data), data, memoryview(data))]
        models.append(taper.load(bytes(data)).session())
        data[:] = bytes(len(data))
        gc.collect()
        for loaded in models:
            self.assert_answers(loaded, "cnn", 1)

    def test_refusals_name_their_cause(self):
        for source, options, message in (
            ("absent.pt2", {}, "cannot open"),
            (b"PK\3\4", {}, "truncated"),
            (model("custom_ops"), {}, "acme::blur"),
            (model("cnn"), {"program": "other"}, "no program named 'other'"),
            (model("cnn"), {"max_memory": 1000}, "the limit is 1000"),
            (model("cnn"), {"threads": 2000}, "the limit is 1024"),
        ):
            with self.assertRaisesRegex(taper.Error, message):
                taper.load(source, **options)
        with self.assertRaisesRegex(TypeError, "torch.export.export"):
            taper.load(print)
        with self.assertRaisesRegex(ValueError, "max_memory must be a whole number"):
            taper.load(model("cnn"), max_memory="64M")

    def test_ports_programs_and_extra_files(self):
        self.assertEqual(
            taper.load(model("cnn")).inputs, (("image", "image", "float32", ("image.0", 3, 6, 6)),)
        )
        double = taper.load(model("programs"), program="double")
        self.assertEqual(double(np.array([2, 3])).tolist(), [4, 6])
        self.assertCountEqual(double.programs(), ["model", "double"])
        self.assertIn("labels.txt", double.extra_files())
        self.assertEqual(double.extra_file("labels.txt"), b"cat\ndog\n")

    def test_outputs_count_towards_the_memory_limit_until_they_are_dropped(self):
        random = taper.load(model("random"), max_memory=4 << 20)
        x = np.ones(64, np.float32)
        kept = []
        with self.assertRaisesRegex(taper.Error, "out of memory"):
            kept.extend(random(x) for _ in range(10))
        self.assertGreater(len(kept), 2)
        kept.clear()
        for _ in range(20):
            self.assertEqual(random(x)[0].shape, (1 << 17,))


class Calls(ArrayCase):
    def test_answers_are_pytorchs(self):
        for name, sets in (
            ("cnn", 3),
            ("transformer", 3),
            ("recurrent", 1),
            ("control_flow", 3),
            ("guards", 3),
        ):
            loaded = taper.load(model(name))
            for index in range(sets):
                self.assert_answers(loaded, name, index)

    def test_any_layout_gives_the_same_answer(self):
        cnn = taper.load(model("cnn"))
        image = load_fixture("cnn", "in_0")["image"]
        unaligned = np.frombuffer(b"." + image.tobytes(), np.float32, offset=1).reshape(image.shape)
        packed = np.zeros(image.shape, "u1,f4")["f1"]
        packed[:] = image
        reversed_twice = image[..., ::-1].copy()[..., ::-1]
        for given in (
            np.asfortranarray(image),
            reversed_twice,
            unaligned,
            packed,
            image.astype(">f4"),
            Foreign(image),
        ):
            np.testing.assert_array_equal(cnn(given), cnn(image))
        np.testing.assert_array_equal(cnn(image=image), cnn(image))
        self.assertEqual(cnn(image[:0]).shape, (0, 5))

    def test_nested_arguments_and_results_keep_their_form(self):
        nested = taper.load(model("nested"))
        given, want = load_fixture("nested", "in_1"), load_fixture("nested", "out_1")
        batch = {"pair": [given["batch_pair_0"], given["batch_pair_1"]], "x": given["batch_x"]}
        result = nested(batch, 8, scale=given["scale"])
        self.assertEqual(list(result), ["total", "rest"])
        self.assertEqual(result["rest"], (None, 16))
        self.assertIs(type(result["rest"][1]), int)
        self.assert_close(result["total"], want["output_0"])
        self.assert_close(
            nested(batch, scale=float(given["scale"]), steps=np.int64(8))["total"], want["output_0"]
        )
        args, kwargs = nested.sample_inputs()
        self.assertEqual(args[1], 3)
        self.assert_close(nested(*args, **kwargs)["total"], load_fixture("nested", "out_0")["output_0"])

    def test_a_wrong_call_says_what_the_model_takes(self):
        nested = taper.load(model("nested"))
        (batch, steps), kwargs = nested.sample_inputs()
        for args, error, message in (
            ((batch,), TypeError, r"takes \(batch, steps, \*, scale\)"),
            (({"x": batch["x"]}, steps), TypeError, r"'batch' must be a dict with the keys \['x', 'pair'\]"),
            ((batch | {"pair": []}, steps), TypeError, r"batch\['pair'\]' must be a tuple or list of 2"),
            ((batch | {"x": array.array("f")}, steps), TypeError, "must be an array or a DLPack tensor"),
            (
                (batch | {"x": np.ones(3)}, steps),
                taper.Error,
                r"is float64\[3\], but the model takes float32",
            ),
            ((batch | {"x": np.ones(3, "c8")}, steps), taper.Error, r"is complex64\[3\], but the model"),
            ((batch | {"x": np.ones(3, "u8")}, steps), taper.Error, r"batch\['x'\]': taper has no dtype"),
            ((batch | {"x": np.ones(3, "U1")}, steps), taper.Error, "its dtype is not one of taper's"),
            ((batch, 2.5), taper.Error, "is 2.5, but the model takes int64"),
        ):
            with self.assertRaisesRegex(error, message):
                nested(*args, **kwargs)

    def test_writes_reach_the_callers_array_and_the_sessions_own_buffers(self):
        writes = taper.load(model("writes"))
        x = load_fixture("writes", "in_0")["x"]
        with self.assertRaisesRegex(taper.Error, "must be writable"):
            writes(x)
        with self.assertRaisesRegex(taper.Error, "must not be broadcast"):
            writes(np.lib.stride_tricks.as_strided(x.copy(), strides=(0, 4)))
        for given in (x.copy(), np.asfortranarray(x)):
            writes.reset()
            writes(given)
            self.assert_close(given, load_fixture("writes", "written_0")["x"])
        self.assert_close(writes.session()(x.copy())[1], load_fixture("writes", "out_0")["output_1"])
        self.assert_close(writes(x.copy())[1], load_fixture("writes", "again_0")["output_1"])

    def test_the_seed_decides_the_random_numbers(self):
        draws = [taper.load(model("random"), seed=seed)(np.ones(64, np.float32))[0] for seed in (1, 1, 2)]
        self.assertEqual([np.array_equal(draws[0], draw) for draw in draws], [True, True, False])
