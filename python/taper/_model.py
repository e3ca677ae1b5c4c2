"""A loaded model, as a callable."""

import functools
import os
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from . import _native
from ._native import Error
from ._sources import Source, path_or_bytes
from ._trees import Node, Parameters


class Port(NamedTuple):
    """One tensor or number of a call or of its result, in flattened order."""

    name: str
    path: str  # where it stands in the call or result, as "batch['ids']"
    dtype: str | None  # as "float32"; None for a result that is None or a string
    shape: tuple[int | str, ...]  # a dynamic size is an expression


def adapt_input(ports: tuple[Port, ...], value: Any, at: int, written: bool) -> tuple[Any, bool]:
    """Gives what DLPack can carry, and whether `value` is PyTorch's."""
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(value, torch.Tensor):
        # DLPack knows nothing of a negation or a conjugation that is still pending.
        if written and (value.is_neg() or value.is_conj()):
            view = "negated" if value.is_neg() else "conjugated"
            raise Error(f"the model writes input '{ports[at].path}', so it must not be a {view} view")
        return torch.utils.dlpack.to_dlpack(value.resolve_conj().resolve_neg()), True
    import numpy as np

    port = ports[at]
    if isinstance(value, np.ndarray | np.generic):
        array = np.asarray(value)
        return array if written else np.require(array, array.dtype.newbyteorder("="), "CA"), False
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


def open_runner(
    loaded: _native.Loaded, ports: tuple[Port, ...], threads: int = 0, seed: int = 0
) -> _native.Runner:
    return _native.Runner(
        loaded,
        whole_number("threads", threads, 31),
        whole_number("seed", seed, 64),
        functools.partial(adapt_input, ports),
    )


class Model:
    """Takes and returns what the exported module did. taper.load makes one.

    Calls release the GIL. Those of several threads take turns: give each thread a session() of its own.
    """

    def __init__(self, loaded: _native.Loaded, threads: int, seed: int, out_spec: Any = None) -> None:
        self.inputs = input_ports(loaded)
        self.outputs = tuple(Port(*port) for port in loaded.outputs())
        self._loaded = loaded
        self._threads, self._seed, self._out_spec = threads, seed, out_spec
        self._runner = open_runner(loaded, self.inputs, threads, seed)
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

    def session(self, *, threads: int | None = None, seed: int | None = None) -> "Model":
        """Another callable over the same weights, with its own threads, memory and buffers.

        By default its options are this one's.
        """
        threads = self._threads if threads is None else threads
        return Model(self._loaded, threads, self._seed if seed is None else seed, self._out_spec)

    def reset(self) -> None:
        """Returns the buffers that the model writes to the values in the file."""
        self._runner.reset()

    def cancel(self) -> None:
        """Makes the call that another thread is in, if there is one, raise Cancelled."""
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
    archive: str | bytes, program: str, int8: bool = False, max_memory: int = 0, exact: bool = False
) -> _native.Loaded:
    return _native.load(
        os.fsencode(archive),
        isinstance(archive, str),
        program,
        bool(int8),
        whole_number("max_memory", max_memory, 63),
        bool(exact),
    )


def load(
    model: Source,
    /,
    *,
    program: str = "",
    threads: int = 0,
    seed: int = 0,
    int8: bool = False,
    max_memory: int = 0,
    exact: bool = False,
) -> Model:
    """Loads a .pt2 file, its bytes, or an ExportedProgram. A file must not change while it is in use.

    program     which of the archive's programs; by default "model", or the only one
    threads     by default, the CPUs that this process may use
    seed        of the random operators
    int8        quantises linear and recurrent layers
    max_memory  the most bytes that the model, its sessions and their outputs may hold at once
    exact       makes no transformation that changes more than the order of a sum
    """
    loaded = read_archive(path_or_bytes(model), program, int8, max_memory, exact)
    return Model(loaded, threads, seed, getattr(getattr(model, "call_spec", None), "out_spec", None))
