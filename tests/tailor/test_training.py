"""Builds with and without gradients."""

import array
import json
import re

from common import DEMO, FIXTURES, ROOT, TAPER, Case, model, operators_in, read_tensors

TRAINING_BUDGET = 600_000
COMPILED_BUDGET = 120_000

STEPS = """
#include <stdio.h>
#include "model.h"
static unsigned char memory[MODEL_MODEL_BYTES], arena[MODEL_STEP_ARENA_BYTES];
int main(void) {
  float image[2 * 3 * 6 * 6];
  const int64_t target[] = {4, 1};
  model_model* model;
  if (fread(image, sizeof(image), 1, stdin) != 1) return 1;
  if (model_open(&model, memory, sizeof(memory), model_weights, MODEL_WEIGHT_BYTES, NULL)) return 1;
  for (int count = 0; count < 20; ++count) {
    model_step_outputs step;
    if (model_step_run(model, &(model_step_inputs){image, target, 0.01F}, &step, arena, sizeof(arena)))
      return 1;
    printf("%.9g\\n", *step.loss);
  }
}
"""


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

    def test_a_c_program_trains_the_last_layer_without_a_heap_or_a_convolutions_gradient(self):
        options = ["--name", "learner", "--shape", "pixels=10,8,8", "--embed", "--probabilities", "--train"]
        report = self.call(
            TAPER, "compile", DEMO, *options, "--train-only", "layers.9", "--report", "-o", "last"
        )
        self.call(
            "cc",
            "-Ilast",
            ROOT / "examples/compiled/learn_digits.c",
            "last/liblearner.a",
            "-lm",
            "-o",
            "learn",
        )
        before, after = map(
            int,
            re.findall(
                r"(\d+) of 50", self.call("sh", "-c", './learn < "$0"', DEMO.with_name("held_out.txt"))
            ),
        )
        self.assertLess(before, 5)
        self.assertGreater(after, 40)
        self.assertLess(
            int(self.call("size", "last/liblearner.a").splitlines()[1].split()[3]), COMPILED_BUDGET
        )
        self.assertNotRegex(self.call("nm", "-u", "last/liblearner.a"), "alloc|_Z|__cxa")
        self.assertNotRegex(report + self.call("nm", "-C", "last/liblearner.a"), "(?i)gradient")
        self.assertIn(
            "filter_gradient", self.call(TAPER, "compile", DEMO, *options, "--report", "-o", "every")
        )
        self.assertNotRegex(
            self.call(TAPER, "compile", DEMO, "--report", "-o", "none"), "step|gradient|scatter"
        )

    def test_a_compiled_step_has_the_losses_of_the_command(self):
        (self.folder / "steps.c").write_text(STEPS)
        inputs = FIXTURES / "cnn/in_0.safetensors"
        (self.folder / "image").write_bytes(read_tensors(inputs)["image"][2])
        data = ["--data", inputs, "--data", write_classes(self.folder / "classes", [4, 1]), "--no-shuffle"]
        for options in (
            ["--weight-decay", "0.1", "--label-smoothing", "0.1"],
            ["--optimizer", "sgd", "--clip", "0.5"],
            ["--lora", "2"],
        ):
            self.call(
                TAPER,
                "compile",
                model("cnn"),
                "--shape",
                "image=2,3,6,6",
                "--embed",
                "--train",
                *options,
                "-o",
                "steps",
            )
            self.call("cc", "-Isteps", "steps.c", "steps/libmodel.a", "-lm", "-o", "steps/steps")
            log = self.call(
                TAPER,
                "train",
                model("cnn"),
                *data,
                *options,
                "--lr=0.01",
                "--steps=20",
                "--log-every=1",
                "-o",
                "out",
            )
            want = [event["loss"] for event in map(json.loads, log.splitlines()) if event["event"] == "step"]
            self.assert_close(
                [float(line) for line in self.call("sh", "-c", "steps/steps < image").split()], want
            )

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
