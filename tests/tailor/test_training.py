"""Builds with and without gradients."""

import array
import json

from common import DEMO, FIXTURES, TAPER, Case, model, operators_in

TRAINING_BUDGET = 600_000


def write_classes(path, classes):
    data = array.array("q", classes).tobytes()
    header = json.dumps({"target": {"dtype": "I64", "shape": [len(classes)], "data_offsets": [0, len(data)]}})
    path.write_bytes(len(header).to_bytes(8, "little") + header.encode() + data)
    return path


class Training(Case):
    def assert_trains_as_the_full_build(self, runner, name, *options):
        job = [model(name), "--data", FIXTURES / name / "in_0.safetensors", *options, "--steps", "3"]
        self.call(TAPER, "train", *job, "-o", "full.pt2")
        self.call(runner, "train", *job, "-o", "tailored.pt2")
        self.assertEqual((self.folder / "tailored.pt2").read_bytes(), (self.folder / "full.pt2").read_bytes())

    def test_the_demo_stays_within_its_budget(self):
        runner = self.build("demo", DEMO, "--train")
        self.assertLessEqual(runner.stat().st_size, TRAINING_BUDGET)
        self.assertNotRegex(" ".join(operators_in(runner)), "lstm|gru|attention")

    def test_a_runner_trains_with_any_loss_and_optimiser(self):
        runner = self.build("cnn", model("cnn"), "--train")
        classes = ["--data", write_classes(self.folder / "classes", [4, 1])]
        values = ["--data", FIXTURES / "cnn/out_0.safetensors", "--loss", "mse"]
        for options in (
            classes,
            [*classes, "--optimizer", "sgd", "--momentum", "0", "--freeze", "body"],
            [*values, "--clip", "0.1", "--weight-decay", "0.01", "--batch-size", "1"],
            [
                *values,
                "--optimizer",
                "sgd",
                "--freeze",
                "head",
                "--validation",
                FIXTURES / "cnn/in_0.safetensors",
                "--validation",
                values[1],
            ],
            ["--loss", "model"],
        ):
            self.assert_trains_as_the_full_build(runner, "cnn", *options)
        self.assert_answers_as_pytorch([runner], "cnn")

        again = self.build("again", "--ops-list", runner.with_name("selected_operators.yaml"))
        self.assertEqual(operators_in(again), operators_in(runner))
        self.assert_trains_as_the_full_build(again, "cnn", *classes)

    def test_a_list_can_ask_for_gradients(self):
        listed = self.folder / "list.yaml"
        listed.write_text("operators:\n  aten::gru.input: {is_used_for_training: true}\n  aten::zeros: {}\n")
        self.assert_trains_as_the_full_build(
            self.build("listed", "--ops-list", listed), "gru", "--loss", "model"
        )

    def test_a_build_without_gradients_has_none_and_says_so(self):
        runner = self.build("plain", model("cnn"))
        self.assertNotRegex(" ".join(operators_in(runner)), "gradient|backward")
        self.assertNotIn(
            "is_used_for_training: true", runner.with_name("selected_operators.yaml").read_text()
        )
        self.assertIn("taper build --train", self.call(runner, "train", model("cnn"), status=1))
