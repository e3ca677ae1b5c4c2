"""taper.Trainer. tests/parity holds its numbers against PyTorch's."""

import warnings

import numpy as np
from arrays import load_arrays

import taper
from common import DEMO, Case

UNTRAINED = DEMO.with_name("untrained.pt2")
DATA = load_arrays(DEMO.with_name("held_out.safetensors"))
PIXELS, LABELS = DATA["pixels"].astype(np.float32), DATA["target"]
BATCHES = [(PIXELS[at : at + 40], LABELS[at : at + 40]) for at in range(0, 200, 40)]


def trainer_of_digits(**options):
    return taper.Trainer(UNTRAINED, eval_model=DEMO, probabilities=True, **options)


class Trainer(Case):
    def test_it_trains_as_the_command_does(self):
        options = {"lr": 0.01, "warmup": 2, "decay": "linear", "total_steps": 10, "label_smoothing": 0.1}
        trainer = trainer_of_digits(**options)
        for batch in BATCHES * 2:
            trainer.step(batch)
        trainer.save_model(self.folder / "own.pt2")
        same = {"eval_model": DEMO, "probabilities": True, "batch_size": 40, "no_shuffle": True, "epochs": 2}
        taper.train(UNTRAINED, DATA, self.folder / "command.pt2", **same, **options)
        self.assertEqual((self.folder / "own.pt2").read_bytes(), (self.folder / "command.pt2").read_bytes())
        chances = trainer.session()(PIXELS)
        np.testing.assert_array_equal(chances, taper.load(self.folder / "own.pt2")(PIXELS))
        self.assertEqual(trainer.evaluate(iter(BATCHES)).accuracy, np.mean(chances.argmax(1) == LABELS))
        self.assertAlmostEqual(trainer.evaluate(BATCHES).loss, trainer.evaluate(PIXELS, LABELS).loss, 5)
        self.assertEqual(
            (trainer.steps, trainer.learning_rate, trainer.scheduled_learning_rate), (10, 0.01, 0)
        )

    def test_a_batch_may_take_any_form(self):
        trainer = taper.Trainer(taper.load(DEMO), lr=0)
        x, y = BATCHES[0]
        losses = {
            trainer.step(x, y),
            trainer.step([x, y]),
            trainer.step(x, target=y),
            trainer.step({"labels": y, "pixels": x}),
        }
        self.assertEqual(losses | {trainer.evaluate(x, y).loss // 1}, {trainer.step(x, y), 1})
        self.assertRaisesRegex(TypeError, "and then the target", trainer.step, x)
        self.assertRaisesRegex(taper.Error, "not a class from 0 to 9", trainer.step, x, y + 5)
        self.assertRaises(taper.NotFinite, trainer.step, x * np.nan, y)
        self.assertRaisesRegex(taper.Error, "did you mean warmup", taper.Trainer, DEMO, warm_up=1)

    def test_weights_and_gradients_may_be_read_and_written(self):
        trainer = taper.Trainer(DEMO, train_only="layers.9", optimizer="sgd", lr=0.5)
        bias = trainer.weights()["layers.9.bias"]
        bias[:] = 0
        trainer.backward(BATCHES[0])
        self.assertEqual(list(trainer.gradients()), ["layers.9.weight", "layers.9.bias"])
        trainer.gradients()["layers.9.bias"][:] = np.arange(10)
        trainer.learning_rate = 0.25
        trainer.update()
        np.testing.assert_array_equal(bias, np.arange(10) / -4)
        self.assertFalse(trainer.gradients()["layers.9.weight"].any())

    def test_it_resumes_between_two_batches_of_a_step(self):
        whole, first, second = (trainer_of_digits(accumulate=2, keep_best=True, patience=1) for _ in range(3))
        for trainer in (whole, first):
            trainer.step(BATCHES[0])
            self.assertTrue(trainer.record(1))
        first.save_checkpoint(self.folder / "half")
        second.load_checkpoint(self.folder / "half")
        self.assertEqual([second.step(batch) for batch in BATCHES], [whole.step(batch) for batch in BATCHES])
        self.assertFalse(second.record(2))
        np.testing.assert_array_equal(second.session()(PIXELS), first.session()(PIXELS))

    def test_it_warns_of_what_would_spoil_the_result(self):
        self.assertWarnsRegex(UserWarning, "give that as eval_model", taper.Trainer, UNTRAINED)
        trainer_of_digits().save_model(self.folder / "evaluating.pt2")
        head = {"eval_model": self.folder / "evaluating.pt2", "train_only": ["layers.9"]}
        self.assertWarnsRegex(UserWarning, "add hold_statistics", taper.Trainer, UNTRAINED, **head)
        with warnings.catch_warnings(action="error"):
            taper.Trainer(UNTRAINED, hold_statistics=True, **head)
