"""Training, a batch at a time."""

import os
import re
import threading
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from . import _native
from ._model import Model, Port, SessionOptions, adapt_input, input_ports, read_archive, whole_number
from ._sources import Libraries, Source, checked_path, path_or_bytes
from ._trees import Parameters


class Evaluation(NamedTuple):
    loss: float
    accuracy: float | None  # for both cross-entropies
    items: float  # what the loss is a mean over


def settings_in(options: Mapping[str, Any]) -> Iterator[tuple[str, str]]:
    """As the command line has them."""
    for name, value in options.items():
        if name == "class_weights" and not isinstance(value, str | None):
            value = ",".join(str(float(weight)) for weight in value)
        for item in value if isinstance(value, list | tuple) else [value]:
            if item is not None:
                yield name, str(item).lower() if isinstance(item, bool) else str(item)


class BatchReader:
    """Makes the native form of a batch, which is a call of the model with perhaps one more argument."""

    def __init__(self, loaded: _native.Loaded, takes_target: bool) -> None:
        self.parameters = Parameters(loaded.argument_tree())
        self.ports = (*input_ports(loaded), Port("target", "target", "float64", ()))
        self.takes_target = takes_target

    def __call__(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> list[Any]:
        nodes, names = self.parameters.nodes, self.parameters.names
        is_whole_call = not self.takes_target and len(nodes) == 1 and not nodes[0].is_leaf
        if len(args) == 1 and not kwargs and not is_whole_call:
            batch = args[0]
            if isinstance(batch, Mapping):
                args, kwargs = (), dict(batch)
            elif isinstance(batch, tuple | list):
                args = tuple(batch)
        others = [name for name in kwargs if name not in names]
        target = None
        if self.takes_target and len(others) == 1:
            target = kwargs.pop(others[0])
        elif self.takes_target and not others and len(args) > len(self.parameters.positional.children):
            args, target = args[:-1], args[-1]
        elif self.takes_target and not others:
            raise TypeError(f"a batch is the model's arguments ({self.parameters}), and then the target")
        values = [*self.parameters.flatten(args, kwargs), target]
        return [
            value if value is None else adapt_input(self.ports, value, at, False)[0]
            for at, value in enumerate(values)
        ]


def is_many(value: Any) -> bool:
    """Whether it is an iterable of batches, and not one."""
    if isinstance(value, tuple | list):
        return all(isinstance(item, tuple | list | Mapping) for item in value)
    return isinstance(value, Iterable) and not isinstance(value, Mapping) and not hasattr(value, "shape")


class Trainer:
    """Trains its own copy of a model's weights.

        trainer = taper.Trainer("model.pt2", lr=0.01)
        for images, labels in loader:
            loss = trainer.step(images, labels)

    A batch is the model's arguments and then the target, or one tuple, list or dict of them. Among keywords,
    the target is the one that the model does not take.

    eval_model  for a model exported in training mode: the same module exported after eval()
    lora        the rank of adapters to train in place of the weights
    options     those of `taper train` that concern the trainer, as warmup=100 or train_only=["head"]

    The others are as for taper.load.
    """

    def __init__(
        self,
        model: Source | Model,
        /,
        *,
        eval_model: Source | Model | None = None,
        lora: int = 0,
        lora_alpha: float = 0,
        lora_layers: str | Sequence[str] = (),
        program: str = "",
        threads: int = 0,
        seed: int = 0,
        max_memory: int = 0,
        exact: bool = False,
        libraries: Libraries = (),
        **options: Any,
    ) -> None:
        self._session = SessionOptions(whole_number("threads", threads, 31), whole_number("seed", seed, 64))
        layers = [lora_layers] if isinstance(lora_layers, str) else list(lora_layers)
        if not lora and (lora_alpha or layers):
            raise ValueError("lora_alpha and lora_layers need lora")

        def read(source: Source | Model) -> _native.Loaded:
            if isinstance(source, Model):
                loaded = source._loaded
            else:
                loaded = read_archive(path_or_bytes(source), program, False, max_memory, exact, libraries)
            return (
                _native.add_lora(loaded, whole_number("lora", lora, 31), lora_alpha, layers, seed)
                if lora
                else loaded
            )

        trained, evaluated = read(model), None if eval_model is None else read(eval_model)
        self._trainer = _native.Trainer(trained, evaluated, list(settings_in(options)), threads, seed)
        self._batch = BatchReader(trained, options.get("loss") != "model")
        self._eval_batch = BatchReader(evaluated or trained, self._batch.takes_target)
        self._turn = threading.RLock()
        for message in self._trainer.warnings():
            warnings.warn(re.sub(r"--(\w+)-", r"\1_", message), stacklevel=2)

    def step(self, /, *args: Any, **kwargs: Any) -> float:
        """Gives the batch's loss, and updates the weights once for every `accumulate` calls."""
        with self._turn:
            return self._trainer.step(self._batch(args, kwargs))

    def backward(self, /, *args: Any, **kwargs: Any) -> float:
        """The first half of a step: averages the batch's gradients into gradients(), and gives its loss."""
        with self._turn:
            return self._trainer.backward(self._batch(args, kwargs))

    def update(self) -> None:
        """The second half: applies gradients(), and sets them to zero."""
        with self._turn:
            self._trainer.update()

    def evaluate(self, /, *args: Any, **kwargs: Any) -> Evaluation:
        """Over one batch, or an iterable of them. It changes nothing."""
        if len(args) == 1 and not kwargs and is_many(args[0]):
            batches: Iterable[list[Any]] = (self._eval_batch((batch,), {}) for batch in args[0])
        else:
            batches = [self._eval_batch(args, kwargs)]
        with self._turn:
            return Evaluation(*self._trainer.evaluate(batches))

    def record(self, validation_loss: float) -> bool:
        """False once `patience` losses in a row were no new lowest. `keep_best` keeps its weights."""
        with self._turn:
            return self._trainer.record(validation_loss)

    @property
    def steps(self) -> int:
        """The updates so far."""
        with self._turn:
            return self._trainer.steps()

    @property
    def learning_rate(self) -> float:
        """Before the warm-up and the decay. It may be set."""
        with self._turn:
            return self._trainer.learning_rate()

    @learning_rate.setter
    def learning_rate(self, rate: float) -> None:
        with self._turn:
            self._trainer.set_learning_rate(rate)

    @property
    def scheduled_learning_rate(self) -> float:
        """That of the next update."""
        with self._turn:
            return self._trainer.scheduled_learning_rate()

    def weights(self) -> dict[str, Any]:
        """The trained parameters, and the buffers that the model writes. They may be written."""
        with self._turn:
            return self._trainer.weights()

    def gradients(self) -> dict[str, Any]:
        """What backward() has gathered since the last update. These too may be written."""
        with self._turn:
            return self._trainer.gradients()

    def session(self) -> Model:
        """A copy of what save_model() would write, ready to call."""
        with self._turn:
            loaded = self._trainer.result()
        return Model(loaded, self._session, self._session.open(loaded), None)

    def save_model(self, path: str | os.PathLike[str]) -> None:
        with self._turn:
            self._trainer.save_model(os.fsencode(checked_path(path)))

    def save_adapter(self, folder: str | os.PathLike[str]) -> None:
        """Writes LoRA's adapters, as PEFT loads them."""
        with self._turn:
            self._trainer.save_adapter(os.fsencode(checked_path(folder)))

    def save_checkpoint(self, path: str | os.PathLike[str]) -> None:
        with self._turn:
            self._trainer.save_checkpoint(os.fsencode(checked_path(path)))

    def load_checkpoint(self, path: str | os.PathLike[str]) -> None:
        """The trainer must have the checkpoint's model and options, but for the learning rate."""
        with self._turn:
            self._trainer.load_checkpoint(os.fsencode(checked_path(path)))
