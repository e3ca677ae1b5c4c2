"""What each release stored opens whole. tests/fixtures/releases/write.sh wrote the files."""

import array
import json
import re
import shutil

from common import FIXTURES, TAPER, Case, model, read_tensors

RELEASES = sorted(path.parent for path in FIXTURES.parent.glob("releases/*/plan.yaml"))
INPUTS = FIXTURES / "cnn/in_0.safetensors"


def losses(log):
    return [event["loss"] for event in map(json.loads, log.splitlines()) if event["event"] == "step"]


def first_output(path):
    return array.array("f", read_tensors(path)["output_0"][2])


class Releases(Case):
    def setUp(self):
        self.assertTrue(RELEASES)

    def test_a_trained_model_gives_its_answer(self):
        for release in RELEASES:
            self.call(TAPER, "run", release / "trained.pt2", "-i", INPUTS, "-o", "answer")
            self.assert_close(
                first_output(self.folder / "answer"), first_output(release / "answer.safetensors")
            )

    def test_training_goes_on_from_a_checkpoint_as_it_did(self):
        options = ["--batch-size=2", "--log-every=1", "--steps=6", "--resume", "-o", "out"]
        data = ["--data", INPUTS, "--data", f"target={FIXTURES.parent}/releases/labels.npy"]
        for release in RELEASES:
            shutil.copyfile(release / "checkpoint.safetensors", self.folder / "out.checkpoint")
            log = self.call(TAPER, "train", model("cnn"), *options, *data)
            self.assert_close(losses(log), losses((release / "log.jsonl").read_text())[3:])

    def test_a_checkpoint_of_version_2_keeps_its_place_in_the_schedule(self):
        options = ["--batch-size=2", "--log-every=1", "--steps=6", "--resume", "-o", "out"]
        options += [
            "--warmup=2",
            "--decay=cosine",
            "--total-steps=6",
            "--accumulate=2",
            "--label-smoothing=0.1",
        ]
        data = ["--data", INPUTS, "--data", f"target={FIXTURES.parent}/releases/labels.npy"]
        stored = FIXTURES.parent / "releases/checkpoint_2"
        shutil.copyfile(stored / "scheduled_checkpoint.safetensors", self.folder / "out.checkpoint")
        log = self.call(TAPER, "train", model("cnn"), *options, *data)
        self.assert_close(losses(log), losses((stored / "scheduled_log.jsonl").read_text())[3:])

    def test_a_complex_parameter_that_was_left_untrained_goes_on_from_the_models_value(self):
        options = ["--batch-size=2", "--log-every=1", "--steps=6", "--resume", "-o", "out"]
        inputs = FIXTURES / "spectral/in_0.safetensors"
        data = ["--data", inputs, "--data", f"target={FIXTURES.parent}/releases/labels.npy"]
        release = FIXTURES.parent / "releases/64a0709"
        shutil.copyfile(release / "spectral_checkpoint.safetensors", self.folder / "out.checkpoint")
        now = losses(self.call(TAPER, "train", model("spectral"), *options, *data))
        then = losses((release / "spectral_log.jsonl").read_text())[3:]
        self.assert_close(now[:1], then[:1])
        self.assertLess(now[-1], then[-1] - 1e-3)

    def test_a_list_still_has_all_that_its_models_need(self):
        for release in RELEASES:
            for name in ("cnn", "transformer"):
                self.call(TAPER, "check", model(name), "--against", release)
            self.assertIn("lacks", self.call(TAPER, "check", model("gru"), "--against", release, status=1))

    def test_a_plan_keeps_each_placement(self):
        for release in RELEASES:
            stored = re.findall(r'"(.+)": (.+)', (release / "plan.yaml").read_text())
            report = self.call(
                TAPER, "shard", model("transformer"), "--shard", release / "plan.yaml", "--json"
            )
            placed = [(item["name"], *item["placement"]) for item in json.loads(report)["placements"]]
            self.assertEqual(placed, stored)
