"""What `taper quantize` writes, reports and refuses. tests/parity/quantizing.py has PyTorch run the files."""

import array
import json
import math
import shutil
import zipfile

from common import DEMO, FIXTURES, ROOT, TAPER, Case, model, read_tensors

DIGITS = list(read_tensors(DEMO.with_name("held_out.safetensors"))["pixels"][2])
HEAD, FILTER = "layers.9.weight", "layers.3.weight"


def entries(path):
    with zipfile.ZipFile(path) as archive:
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}


def weight_files(files):
    config = json.loads(files["data/weights/model_weights_config.json"])["config"]
    return {name: "data/weights/" + item["path_name"] for name, item in config.items()}


def weights(path):
    files = entries(path)
    return {name: files[file] for name, file in weight_files(files).items()}


def bfloat16s(data):
    return array.array("f", array.array("I", (bits << 16 for bits in array.array("H", data))).tobytes())


def relative_error(got, want):
    return math.dist(got, want) / math.hypot(*want)


class Quantize(Case):
    def setUp(self):
        self.out = self.folder / "small.pt2"
        self.digits = self.save("digits.safetensors")

    def save(self, file, values=DIGITS[: 16 * 64], name="pixels", side=8):
        data = array.array("f", values).tobytes()
        shape = [len(values) // side**2, side, side]
        header = json.dumps({name: {"dtype": "F32", "shape": shape, "data_offsets": [0, len(data)]}}).encode()
        (self.folder / file).parent.mkdir(exist_ok=True)
        (self.folder / file).write_bytes(len(header).to_bytes(8, "little") + header + data)
        return file

    def edited(self, edit):
        files = entries(DEMO)
        edit(files)
        with zipfile.ZipFile(self.folder / "edited.pt2", "w") as archive:
            for name, data in files.items():
                archive.writestr(f"model/{name}", data)
        return self.folder / "edited.pt2"

    def without_samples(self):
        return self.edited(lambda files: files.update({"data/sample_inputs/model.pt": b""}))

    def with_weight(self, name, change):
        def edit(files):
            file = weight_files(files)[name]
            files[file] = array.array("f", change(array.array("f", files[file]))).tobytes()

        return self.edited(edit)

    def quantize(self, width, *options, source=DEMO):
        report = json.loads(
            self.call(TAPER, "quantize", source, "--to", width, *options, "-o", self.out, "--json")
        )
        return report | {"layers": {layer["name"]: layer for layer in report["layers"]}}

    def refusal(self, *options, source=DEMO):
        self.out.unlink(missing_ok=True)
        message = self.call(TAPER, "quantize", source, "--to", "int8", *options, "-o", self.out, status=1)
        self.assertFalse(self.out.exists())
        return message

    def answer(self, path, *options):
        self.call(TAPER, "run", path, *options, "-o", "answer")
        return array.array("f", read_tensors(self.folder / "answer")["output_0"][2])

    def test_the_report_has_the_real_sizes_and_error(self):
        want = self.answer(DEMO, "-i", self.digits)
        for width, bits, most in (
            ("float16", 16, 1e-3),
            ("bfloat16", 16, 1e-2),
            ("int8", 8, 0.02),
            ("int4", 4, 0.1),
        ):
            with self.subTest(width):
                report = self.quantize(width, "--calibrate", self.digits)
                error = relative_error(self.answer(self.out, "-i", self.digits), want)
                self.assertAlmostEqual(report["error"] / error, 1, 2)
                self.assertLess(error, most)
                self.assertEqual(report["bytes_before"], DEMO.stat().st_size)
                self.assertEqual(report["bytes_after"], self.out.stat().st_size)
                self.assertEqual(len(weights(self.out)[HEAD + "_codes"]), 10 * 512 * bits // 8)
                self.assertNotIn(HEAD, weights(self.out))

    def test_the_summary_names_the_worst_layers(self):
        printed = self.call(TAPER, "quantize", DEMO, "--to", "int4", "-o", self.out)
        self.assertRegex(
            printed, rf"(?s)wrote .* MB.*on the sample inputs.*worst layers.*:\n +{HEAD} +int4 weights"
        )

    def test_only_convolutions_take_calibrated_activations(self):
        for options, of_filter in (((), "int8_rows"), (("--calibrate", self.digits), "int8_calibrated")):
            layers = self.quantize("int8", *options)["layers"]
            self.assertEqual(
                (layers[FILTER]["activations"], layers[HEAD]["activations"]), (of_filter, "int8_rows")
            )
        nodes = json.loads(entries(self.out)["models/model.json"])["graph_module"]["graph"]["nodes"]
        self.assertEqual(sum("aten.round" in node["target"] for node in nodes), 2)
        self.assertEqual(sum("int8_rows" in node["metadata"].get("custom", "") for node in nodes), 1)

    def test_inputs_may_reach_a_little_further_than_calibration_did(self):
        fainter = [pixel * (0.7 + at % 97 / 970) for at, pixel in enumerate(DIGITS[: 16 * 64])]
        self.quantize("int8", "--calibrate", self.save("fainter.safetensors", fainter))
        got, want = (self.answer(path, "-i", self.digits) for path in (self.out, DEMO))
        self.assertLess(relative_error(got, want), 0.01)

    def test_no_set_of_codes_can_saturate(self):
        self.quantize("int8")
        stored = weights(self.out)
        filters = array.array("b", stored[FILTER + "_codes"])
        by_channel = [
            filters[row * 144 + channel * 9 + tap]
            for row in range(32)
            for tap in range(9)
            for channel in range(16)
        ]
        for codes in (array.array("b", stored[HEAD + "_codes"]), by_channel):
            sets = [
                [codes[at + place] for place in (0, 1, 4, 5)] for at in range(0, len(codes), 2) if at % 8 < 4
            ]
            sums = [sum(max(sign * code, 0) for code in members) for members in sets for sign in (1, -1)]
            self.assertEqual(max(sums), 128)
            self.assertGreaterEqual(min(codes), -127)

    def test_int4_codes_mean_what_the_manual_says_and_beat_plain_rounding(self):
        self.quantize("int4", source=self.without_samples())
        stored, want = weights(self.out), array.array("f", weights(DEMO)[HEAD])
        scales = bfloat16s(stored[HEAD + "_scales"])
        got, plain = [], []
        for group, scale in enumerate(scales):
            pairs, values = stored[HEAD + "_codes"][16 * group :][:16], want[32 * group :][:32]
            got += [((byte >> shift & 15) - 8) * scale for shift in (0, 4) for byte in pairs]
            step = max(values, key=abs) / -8
            plain += [min(round(value / step), 7) * step for value in values]
        self.assertLess(relative_error(got, want), 0.97 * relative_error(plain, want))

    def test_keep_takes_modules_and_patterns(self):
        self.quantize("int8", "--keep", "layers.9", "--keep", "*.3.w*")
        before, after = weights(DEMO), weights(self.out)
        self.assertEqual((after[HEAD], after[FILTER]), (before[HEAD], before[FILTER]))
        self.assertIn("layers.0.weight_codes", after)
        self.assertIn("the nearest is 'layers.9'", self.refusal("--keep", "layer.9"))

    def test_max_error_widens_no_more_than_it_must(self):
        plain = self.quantize("int4", "--calibrate", self.digits, "--max-error", 1)
        self.assertFalse(any(layer["widened"] for layer in plain["layers"].values()))
        sizes = [plain["bytes_after"]]
        for limit in (plain["error"] / 2, plain["error"] / 10):
            report = self.quantize("int4", "--calibrate", self.digits, "--max-error", limit)
            self.assertLessEqual(report["error"], limit)
            sizes.append(report["bytes_after"])
        self.assertTrue(sizes[0] < sizes[1] < sizes[2] < plain["bytes_before"], sizes)
        self.assertIn("no mix", self.refusal("--max-error", "1e-12"))
        self.assertIn("above 0", self.refusal("--max-error", "-1"))

    def test_a_layer_whose_input_has_an_outlier_is_widened(self):
        def edit(files):
            names = weight_files(files)
            for name, places, factor in (
                ("layers.1.weight", [0], 300),
                ("layers.1.bias", [0], 300),
                (FILTER, [row * 144 + tap for row in range(32) for tap in range(9)], 1 / 300),
            ):
                values = array.array("f", files[names[name]])
                for place in places:
                    values[place] *= factor
                files[names[name]] = values.tobytes()

        report = self.quantize("int8", "--calibrate", self.digits, source=self.edited(edit))
        self.assertEqual([name for name, layer in report["layers"].items() if layer["widened"]], [FILTER])
        self.assertLess(report["error"], 0.02)

    def test_errors_cancel_where_inputs_move_together(self):
        """Against the error that rounding each weight to its nearest code gives, with the same scales."""
        report = self.quantize("int4", "--calibrate", self.digits, "--keep", "layers.[03]")
        scales = bfloat16s(weights(self.out)[HEAD + "_scales"])

        def nearest(values):
            return [
                min(max(round(x / scales[at // 32]), -8), 7) * scales[at // 32] for at, x in enumerate(values)
            ]

        answers = (self.answer(path, "-i", self.digits) for path in (self.with_weight(HEAD, nearest), DEMO))
        self.assertLess(report["error"], 0.7 * relative_error(*answers))

    def test_weights_that_do_not_fit_stay_as_they_are(self):
        for width, odd in (("int8", math.nan), ("int4", math.inf), ("float16", 1e5)):
            source = self.with_weight(HEAD, lambda values, odd=odd: [odd, *values[1:]])
            self.assertEqual(self.quantize(width, source=source)["layers"][HEAD]["weights"], "float32")
            self.assertEqual(weights(self.out)[HEAD], weights(source)[HEAD])

    def test_zero_and_tiny_weights_give_no_nan_and_zeros_are_deflated(self):
        for width in ("int4", "int8"):
            for factor in (1e-42, 0):
                source = self.with_weight(HEAD, lambda values, factor=factor: [x * factor for x in values])
                self.assertLess(self.quantize(width, source=source)["error"], 1e-6)
        with zipfile.ZipFile(self.out) as archive:
            entry = archive.getinfo("archive/" + weight_files(entries(self.out))[HEAD + "_codes"])
        self.assertLess(entry.compress_size, entry.file_size / 20)

    def test_a_folder_is_its_files(self):
        parts = [self.save(f"parts/{at}.safetensors", DIGITS[at * 640 :][:640]) for at in range(2)]
        (self.folder / "parts/notes.txt").write_text("not an input")
        self.quantize("int8", "--calibrate", "parts")
        from_folder = hash(self.out.read_bytes())
        self.quantize("int8", "--calibrate", parts[0], "--calibrate", parts[1], "--threads", 1)
        self.assertEqual(hash(self.out.read_bytes()), from_folder)
        self.quantize("int8", "--calibrate", parts[0])
        self.assertNotEqual(hash(self.out.read_bytes()), from_folder)

    def test_bad_calibration_data_is_refused(self):
        (self.folder / "empty").mkdir()
        for given, complaint in {
            "empty": "folder empty is empty",
            "absent.safetensors": "absent.safetensors",
            self.save("name.safetensors", name="pixel"): "name.safetensors: there is no input 'pixel'",
            self.save("shape.safetensors", side=4): "is float32[64, 4, 4], but",
            self.save("nan.safetensors", [math.nan] * 64): "nan.safetensors: input 'pixels' holds a NaN",
            self.save("inf.safetensors", [math.inf] * 64): "'pixels' holds an infinity",
        }.items():
            with self.subTest(given):
                self.assertIn(complaint, self.refusal("--calibrate", self.digits, "--calibrate", given))

    def test_an_archive_needs_no_sample_inputs(self):
        source = self.without_samples()
        self.assertIn("--calibrate", self.refusal("--max-error", 0.1, source=source))
        self.assertIsNone(self.quantize("int8", source=source)["error"])
        self.assertLess(
            relative_error(*(self.answer(path, "-i", self.digits) for path in (self.out, DEMO))), 0.02
        )

    def test_a_model_replaces_itself_once_and_keeps_its_other_files(self):
        for width in ("int4", "int8"):
            shutil.copy(self.edited(lambda files: files.update({"extra/labels.txt": b"zero\n"})), self.out)
            self.quantize(width, source=self.out)
            self.assertEqual(self.call(TAPER, "info", self.out, "--extra", "labels.txt"), "zero\n")
            self.assertLess(relative_error(self.answer(self.out), self.answer(DEMO)), 0.1)
            self.assertIn("quantised already", self.refusal(source=self.out.rename(self.folder / "once.pt2")))

    def test_other_programs_stay_as_they_are(self):
        def add_twin(files):
            for name in list(files):
                if name.rpartition("/")[2].startswith("model"):
                    files["twin".join(name.rsplit("model", 1))] = files[name]

        self.quantize("int4", source=self.edited(add_twin))
        self.assertEqual(self.answer(self.out, "--program", "twin"), self.answer(DEMO))
        self.assertNotEqual(self.answer(self.out), self.answer(DEMO))

    def test_pickled_weights_are_read(self):
        source = ROOT / "tests/fixtures/formats/weighted.pt2"
        files = {name: data for name, data in entries(source).items() if not name.startswith("data/weights/")}
        files["data/weights/model.pt"] = source.with_name("state_dict.pt").read_bytes()
        pickled = self.edited(lambda old: (old.clear(), old.update(files)))
        self.assertEqual(self.quantize("int8", source=pickled)["layers"]["fc.weight"]["weights"], "int8")
        from_pickle = weights(self.out)
        self.quantize("int8", source=source)
        self.assertEqual(from_pickle, weights(self.out))

    def test_every_kind_of_layer_stays_near_pytorchs_answer(self):
        for name in ("cnn", "control_flow", "cuda", "gru", "lookup", "recurrent", "transformer"):
            with self.subTest(name):
                inputs = FIXTURES / name / "in_0.safetensors"
                self.assertTrue(self.quantize("int8", "--calibrate", inputs, source=model(name))["layers"])
                want = array.array("f", read_tensors(inputs.with_name("out_0.safetensors"))["output_0"][2])
                self.assertLess(relative_error(self.answer(self.out, "-i", inputs), want), 0.04)
                self.call(TAPER, "check", self.out)
