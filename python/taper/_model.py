"""A loaded model, as a callable."""

import functools
import operator
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, NoReturn

from . import _native
from ._native import Cancelled, Error
from ._sources import Libraries, Source, checked_path, path_or_bytes
from ._trees import Node, Parameters


class Port(NamedTuple):
    """One tensor or number of a call or of its result, in flattened order, or a buffer."""

    name: str
    path: str  # where it stands in the call or result, as "batch['ids']"
    dtype: str | None  # as "float32"; None for a result that is None or a string
    shape: tuple[int | str, ...]  # a dynamic size is an expression


class Finding(NamedTuple):
    """Where a NaN or an infinity begins. As text, it is the message."""

    node: str
    op: str
    module: str
    source: str
    message: str  # with the ranges of the node's operands

    def __str__(self) -> str:
        return self.message


def adapt_input(ports: tuple[Port, ...], value: Any, at: int, written: bool) -> tuple[Any, bool]:
    """Gives what DLPack can carry, and whether `value` is PyTorch's."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor):
        # DLPack knows nothing of a negation or a conjugation that is still pending.
        if written and (value.is_neg() or value.is_conj()):
            view = "negated" if value.is_neg() else "conjugated"
            raise Error(f"the model writes input '{ports[at].path}', so it must not be a {view} view")
        if written:
            torch.autograd.graph.increment_version(value)
        return torch.utils.dlpack.to_dlpack(value.resolve_conj().resolve_neg()), True
    import numpy as np

    port = ports[at]
    if isinstance(value, np.ndarray | np.generic):
        array = np.asarray(value)
        if array.dtype.type.__module__ == "numpy":
            return array if written else np.require(array, array.dtype.newbyteorder("="), "CA"), False
        from ._narrow import for_dlpack

        if written and not array.flags.writeable:
            raise Error("the model writes to it, so it must be writable")
        return for_dlpack(array if written else np.require(array, None, "CA")), False
    if hasattr(value, "__dlpack__"):
        return value, False
    if not isinstance(value, int | float | complex) or port.shape:
        raise TypeError(
            f"input '{port.path}' must be an array or a DLPack tensor, not {type(value).__name__}"
        )
    numpy_lacks_it = str(port.dtype).startswith(("bfloat", "float8"))
    if numpy_lacks_it or np.result_type(np.dtype(port.dtype), value) != port.dtype:
        raise Error(f"input '{port.path}' is {value!r}, but the model takes {port.dtype}")
    return np.array(value, port.dtype), False


def whole_number(name: str, value: int, bits: int) -> int:
    if not hasattr(value, "__index__") or not 0 <= value < 1 << bits:
        raise ValueError(f"{name} must be a whole number from 0 to 2**{bits} - 1, not {value!r}")
    return int(value)


def input_ports(loaded: _native.Loaded) -> tuple[Port, ...]:
    return tuple(Port(*port) for port in loaded.inputs())


def id_list(name: str, ids: Iterable[int]) -> list[int]:
    try:
        return [whole_number(f"each of {name}", operator.index(one), 63) for one in ids]
    except TypeError:
        raise TypeError(f"{name} must be one flat list of ids, as a tokenizer makes of a text") from None


def adapter(loaded: _native.Loaded) -> Callable[[Any, int, bool], tuple[Any, bool]]:
    return functools.partial(adapt_input, input_ports(loaded))


def program_names(program: str | Sequence[str]) -> tuple[str, list[str]]:
    """The one to call, and all if there are several."""
    if isinstance(program, str):
        return program, []
    if not program:
        raise ValueError("a session needs at least one program")
    return program[0], list(program)


class SessionOptions(NamedTuple):
    threads: int = 0
    seed: int = 0
    programs: Sequence[str] = ()

    def open(self, loaded: _native.Loaded) -> _native.Runner:
        threads, seed = whole_number("threads", self.threads, 31), whole_number("seed", self.seed, 64)
        return _native.Runner(loaded, list(self.programs), threads, seed, adapter(loaded))


class Model:
    """Takes and returns what the exported module did. taper.load makes one.

    Calls release the GIL. Those of several threads take turns: give each thread a session() of its own.
    """

    def __init__(
        self, loaded: _native.Loaded, options: SessionOptions, runner: _native.Runner, out_spec: Any
    ) -> None:
        self.inputs = input_ports(loaded)
        self.outputs = tuple(Port(*port) for port in loaded.outputs())
        self.buffers = tuple(Port(*port) for port in runner.buffers())
        self._loaded, self._options, self._runner, self._out_spec = loaded, options, runner, out_spec
        self._parameters = parameters = Parameters(loaded.argument_tree())
        self._flat_count = len(self.inputs) if parameters.are_flat and not parameters.keywords.keys else -1
        self._unflatten = results_builder(Node(loaded.result_tree()), out_spec)

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        real_caches = False
        if kwargs or len(args) != self._flat_count:
            leaves = self._parameters.leaves_of(args, kwargs)
            args, real_caches = tuple(leaves), leaves.has_real_cache
        outputs = self._runner.run(args)
        return outputs[0] if self._unflatten is None else self._unflatten(outputs, real_caches)

    def find_nan(self, /, *args: Any, **kwargs: Any) -> Finding | None:
        """The first node of such a call that makes a NaN or an infinity. No buffer or input changes."""
        found = self._runner.find_nan(self._parameters.flatten(args, kwargs))
        return None if found is None else Finding(*found)

    def dump(self, patterns: str | Sequence[str], /, *args: Any, **kwargs: Any) -> dict[str, Any]:
        """What the nodes and modules that match give in such a call, by name. No buffer or input changes."""
        wanted = [patterns] if isinstance(patterns, str) else list(patterns)
        return self._runner.dump(self._parameters.flatten(args, kwargs), wanted)

    def session(
        self, *, threads: int | None = None, seed: int | None = None, program: str | Sequence[str] = ""
    ) -> "Model":
        """Another callable over the same weights, with its own threads, memory and buffers.

        By default its options are this one's. `program` is as in load.
        """
        own = self._options
        name, names = program_names(program)
        loaded = self._loaded.program(name) if name else self._loaded
        options = SessionOptions(
            own.threads if threads is None else threads,
            own.seed if seed is None else seed,
            names if name else own.programs,
        )
        return Model(loaded, options, options.open(loaded), self._out_spec)

    def program(self, name: str) -> "Model":
        """This same session, as another of the programs that it was opened for."""
        loaded = self._loaded.program(name)
        return Model(loaded, self._options, self._runner.program(name, adapter(loaded)), self._out_spec)

    def fork(self) -> "Model":
        """Another session, with a copy of this one's buffers, ids and place in the random numbers."""
        return Model(self._loaded, self._options, self._runner.fork(), self._out_spec)

    def generate(
        self,
        prompt: Iterable[int] = (),
        *,
        max_tokens: int | None = None,
        stop_ids: Iterable[int] = (),
        temperature: float = 0.0,
        top_k: int = 0,
        top_p: float = 1.0,
        seed: int | None = None,
        inputs: Mapping[str, Any] | None = None,
        piece: int = 512,
        prompt_program: str = "",
    ) -> Iterator[int]:
        """Adds the prompt to ids(), and yields the ids that the model continues them with.

        The call itself reads the prompt and chooses the first id. Later ones are chosen on demand.

        max_tokens      by default no limit; 0 only reads the prompt
        stop_ids        the one that ends the generation is its last id
        temperature     0 takes the likeliest id
        top_k, top_p    keep so many of the likeliest ids, and of those the fewest with so much of the chance
        seed            of the draws; by default the session's
        inputs          the model's other inputs by name, such as an encoder's states
        piece           the most ids of a prompt that go into one call
        prompt_program  another of the session's programs, for the pieces that it can take
        """
        left = sys.maxsize if max_tokens is None else whole_number("max_tokens", max_tokens, 63)
        stops = set(id_list("stop_ids", stop_ids))
        runner, cancels = self._runner, self._runner.cancel_count()
        seed = whole_number("seed", self._options.seed if seed is None else seed, 64)
        settings = (
            float(temperature),
            whole_number("top_k", top_k, 63),
            float(top_p),
            seed,
            dict(inputs or {}),
            whole_number("piece", piece, 63),
            prompt_program,
        )

        def stream(chosen: list[int]) -> Iterator[int]:
            yield from chosen
            for _ in range(left - 1):
                if chosen[0] in stops:
                    return
                if runner.cancel_count() != cancels:
                    raise Cancelled("the generation was cancelled")
                chosen = runner.generate([], 1, *settings)
                yield from chosen

        return stream(runner.generate(id_list("the prompt", prompt), min(left, 1), *settings))

    def ids(self) -> list[int]:
        """All that generate() has been given and has chosen."""
        return self._runner.ids()

    def read_buffer(self, name: str) -> Any:
        """A copy of one of `buffers`."""
        return self._runner.read_buffer(name)

    def write_buffer(self, name: str, value: Any) -> None:
        """Copies an array of the buffer's dtype and shape into it."""
        port = next((port for port in self.buffers if port.name == name), Port(name, name, "float64", ()))
        self._runner.write_buffer(name, adapt_input((port,), value, 0, False)[0])

    def save_state(self, path: str | os.PathLike[str]) -> None:
        """Writes the buffers, the ids and the place in the random numbers as a safetensors file."""
        self._runner.save_state(os.fsencode(checked_path(path)))

    def restore_state(self, path: str | os.PathLike[str]) -> None:
        """Refuses the state of another model, and then stays as it was."""
        self._runner.restore_state(os.fsencode(checked_path(path)))

    def reset(self) -> None:
        """Returns the buffers that the model writes to the values in the file, and forgets the ids."""
        self._runner.reset()

    def cancel(self) -> None:
        """Makes the call that another thread is in, and any generation under way, raise Cancelled."""
        self._runner.cancel()

    def sample_inputs(self) -> tuple[tuple[Any, ...], dict[str, Any]]:
        """The args and kwargs that the model was exported with."""
        return self._parameters.build(self._loaded.sample_inputs())

    def programs(self) -> list[str]:
        """The names of all programs in the archive."""
        return self._loaded.programs()

    def extra_files(self) -> list[str]:
        """The names of what was saved as `extra_files`."""
        return self._loaded.extra_files()

    def extra_file(self, name: str) -> bytes:
        return self._loaded.extra_file(name)

    def __reduce__(self) -> NoReturn:
        raise TypeError(
            "a taper.Model cannot be pickled or copied: load it in each process, or use session()"
        )

    def __repr__(self) -> str:
        return f"<taper.Model ({self._parameters})>"


def results_builder(results: Node, out_spec: Any) -> Callable[[list[Any], bool], Any] | None:
    """None for a result that is one tensor. `out_spec` is PyTorch's own, which knows the model's classes."""
    if results.is_leaf and results.kind == "tensor":
        return None
    if out_spec is None:
        return lambda outputs, real_caches: results.build(iter(outputs), True, real_caches)
    return lambda outputs, _: results.build_by(out_spec, iter(outputs))


def read_archive(
    archive: str | bytes,
    program: str,
    int8: bool = False,
    max_memory: int = 0,
    exact: bool = False,
    libraries: Libraries = (),
) -> _native.Loaded:
    paths = [libraries] if isinstance(libraries, str | os.PathLike) else libraries
    return _native.load(
        os.fsencode(archive),
        isinstance(archive, str),
        program,
        bool(int8),
        whole_number("max_memory", max_memory, 63),
        bool(exact),
        [os.fsencode(checked_path(path)) for path in paths],
    )


def load(
    model: Source,
    /,
    *,
    program: str | Sequence[str] = "",
    threads: int = 0,
    seed: int = 0,
    int8: bool = False,
    max_memory: int = 0,
    exact: bool = False,
    libraries: Libraries = (),
) -> Model:
    """Loads a .pt2 file, its bytes, or an ExportedProgram. A file must not change while it is in use.

    program     which of the archive's programs; by default "model", or the only one. Several share one
                session and its buffers: the result calls the first, and its program() gives the others
    threads     by default, the CPUs that this process may use
    seed        of the random operators
    int8        quantises linear and recurrent layers
    max_memory  the most bytes that the model, its sessions and their outputs may hold at once
    exact       makes no transformation that changes more than the order of a sum
    libraries   shared libraries of your own operators
    """
    name, names = program_names(program)
    loaded = read_archive(path_or_bytes(model), name, int8, max_memory, exact, libraries)
    options = SessionOptions(threads, seed, names)
    return Model(
        loaded, options, options.open(loaded), getattr(getattr(model, "call_spec", None), "out_spec", None)
    )
