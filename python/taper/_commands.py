"""check, build, compile, quantize and train. Each runs the `taper` command that comes with the package."""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, TypeAlias

from ._native import Error
from ._sources import Source, path_or_bytes

TOOL = Path(__file__).parent / "bin" / "taper"

Data: TypeAlias = str | os.PathLike[str] | Mapping[str, Any]


class Command:
    """A command line, and the files that are written for it."""

    def __init__(self, name: str, scratch: str, options: Mapping[str, Any]) -> None:
        self.words = [str(TOOL), name]
        self.scratch = Path(scratch)
        for option, value in options.items():
            self.add(option, value)

    def add(self, option: str, value: Any) -> None:
        flag = "--" + option.replace("_", "-")
        for item in value if isinstance(value, list | tuple) else [value]:
            if item is not None and item is not False:
                self.words.append(flag if item is True else f"{flag}={item}")

    def add_shapes(self, shapes: Mapping[str, Sequence[int | None]] | None) -> None:
        for name, shape in (shapes or {}).items():
            self.add("shape", f"{name}={','.join('_' if size is None else str(size) for size in shape)}")

    def new_file(self, suffix: str) -> Path:
        return self.scratch / f"{len(self.words)}{suffix}"

    def model_path(self, model: Source) -> str:
        archive = path_or_bytes(model)
        if isinstance(archive, str):
            return archive
        self.new_file(".pt2").write_bytes(archive)
        return str(self.new_file(".pt2"))

    def add_data(self, option: str, data: Data | None) -> None:
        if not isinstance(data, Mapping | str | os.PathLike | None):
            raise TypeError(f"{option} is a path or a dict of arrays by name, not {type(data).__name__}")
        if not isinstance(data, Mapping):
            return self.add(option, data)
        import numpy as np

        for name, array in data.items():
            np.save(
                self.new_file(".npy"),
                array.detach() if hasattr(array, "detach") else array,
                allow_pickle=False,
            )
            self.add(option, f"{name}={self.new_file('.npy')}")

    def run(self, on_line: Callable[[str], object]) -> Error | None:
        """Gives the command's refusal, if it made one."""
        log = self.new_file(".log")
        with (
            log.open("wb") as errors,
            subprocess.Popen(
                self.words, stdout=subprocess.PIPE, stderr=errors, encoding="utf-8", errors="replace"
            ) as child,
        ):
            try:
                for line in child.stdout or ():
                    on_line(line)
            except BaseException:
                child.terminate()  # training then saves a checkpoint
                child.communicate()
                raise
        message = log.read_text("utf-8", "replace").strip().removeprefix("error: ")
        message = re.sub(rf"{re.escape(str(self.scratch))}/\d+\.pt2", "the model", message)
        return (
            Error(message or f"taper ended with the status {child.returncode}") if child.returncode else None
        )


def check(
    model: Source, /, *, shapes: Mapping[str, Sequence[int | None]] | None = None, **options: Any
) -> dict[str, Any]:
    """The report of `taper check --json`. Its "problems" are empty if the model will run.

    `shapes` has inputs by name, with None for a size that stays symbolic. Other keywords are the command's
    options, as nodes=True.
    """
    with tempfile.TemporaryDirectory() as scratch:
        command = Command("check", scratch, {**options, "json": True})
        command.words.append(command.model_path(model))
        command.add_shapes(shapes)
        lines: list[str] = []
        refusal = command.run(lines.append)
    if refusal and not lines:
        raise refusal
    report: dict[str, Any] = json.loads("".join(lines))
    return report


def build(*models: Source, output: str | os.PathLike[str], **options: Any) -> Path:
    """Builds a runtime for these models alone, as `taper build` does, and gives its folder.

    Other keywords are the command's options, as cpu="avx2" or train=True. It needs a C++ compiler.
    """
    with tempfile.TemporaryDirectory() as scratch:
        command = Command("build", scratch, {**options, "output": output})
        for model in models:
            command.words.append(command.model_path(model))
        is_asked = options.get("report") or options.get("why")
        if refusal := command.run(lambda line: print(line, end="") if is_asked else None):
            raise refusal
    return Path(output)


def compile(
    *models: Source,
    output: str | os.PathLike[str],
    shapes: Mapping[str, Sequence[int | None]] | None = None,
    **options: Any,
) -> Path:
    """Compiles these models into a C library, as `taper compile` does, and gives its folder.

    `shapes` is as for check(). Other keywords are the command's options, as name="digits" or embed=True.
    """
    with tempfile.TemporaryDirectory() as scratch:
        command = Command("compile", scratch, {**options, "output": output})
        command.add_shapes(shapes)
        for model in models:
            command.words.append(command.model_path(model))
        if not isinstance(next(iter(models), None), str | os.PathLike) and not options.get("name"):
            command.add("name", "model")
        if refusal := command.run(lambda line: print(line, end="") if options.get("report") else None):
            raise refusal
    return Path(output)


def quantize(
    model: Source,
    /,
    output: str | os.PathLike[str],
    *,
    to: Literal["bfloat16", "float16", "int8", "int4"],
    calibrate: Data | Iterable[Data] | None = None,
    **options: Any,
) -> dict[str, Any]:
    """Writes the model in fewer bits to `output`, as `taper quantize` does, and gives its report.

    `calibrate` is a file, a folder, a dict of one call's arrays by name, or several of those. Other keywords
    are the command's options, as keep=["head"] or max_error=0.01.
    """
    with tempfile.TemporaryDirectory() as scratch:
        command = Command("quantize", scratch, {**options, "to": to, "output": output, "json": True})
        command.words.append(command.model_path(model))
        count = len(command.words)
        for data in [calibrate] if isinstance(calibrate, Mapping | str | os.PathLike | None) else calibrate:
            command.add_data("calibrate", data)
        if calibrate is not None and len(command.words) == count:
            raise Error("calibrate is empty: give some inputs, or leave it out")
        lines: list[str] = []
        if refusal := command.run(lines.append):
            raise refusal
    report: dict[str, Any] = json.loads("".join(lines))
    return report


def train(
    model: Source,
    /,
    data: Data,
    output: str | os.PathLike[str],
    *,
    validation: Data | None = None,
    eval_model: Source | None = None,
    progress: Callable[[dict[str, Any]], object] | None = None,
    **options: Any,
) -> list[dict[str, Any]]:
    """Trains as `taper train` does, writes the model to `output`, and gives each epoch's figures.

    `data` is a safetensors file or a dict of arrays: each input by name, and the target. `progress` gets
    each line of the command's log. Other keywords are its options, as epochs=5 or freeze=["features"].
    """
    epochs = []

    def on_line(line: str) -> None:
        event = json.loads(line)
        if event["event"] == "epoch":
            epochs.append(event)
        if progress:
            progress(event)

    with tempfile.TemporaryDirectory() as scratch:
        command = Command("train", scratch, {**options, "output": output})
        command.words.append(command.model_path(model))
        command.add("eval_model", None if eval_model is None else command.model_path(eval_model))
        command.add_data("data", data)
        command.add_data("validation", validation)
        if refusal := command.run(on_line):
            raise refusal
    return epochs
