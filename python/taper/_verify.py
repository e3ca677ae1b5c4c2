"""Runs a model in PyTorch and in taper, and finds where they part. Only this needs PyTorch."""

import functools
import math
import re
import sys
from collections.abc import Callable
from typing import Any

from ._model import SessionOptions, input_ports, read_archive
from ._narrow import NarrowArray, is_narrow
from ._native import Error, Loaded
from ._reloading import load_in_pytorch
from ._sources import Libraries, Source, path_or_bytes
from ._trees import Parameters

# A last bit may tip a rounding to the next code, which the later layers pass on.
QUANTIZED_TOLERANCE = 0.1


class Mismatch(Error):
    """taper and PyTorch disagree. `node` is the first that differs, `op` its operator, `source` its line."""

    def __init__(self, message: str, node: str = "", op: str = "", source: str = "") -> None:
        super().__init__(message)
        self.node, self.op, self.source = node, op, source


def mismatch_at(node: Any, detail: str) -> Mismatch:
    # An operator's several results are taken apart by nodes of their own.
    while getattr(node.target, "__name__", "") == "getitem":
        node = node.args[0]
    frames = re.findall(r'File "(.*)", line (\d+)', node.meta.get("stack_trace") or "")
    lines = [f"{path.rpartition('/')[2]}:{line}" for path, line in frames if "/torch/" not in path]
    source = lines[-1] if lines else ""
    op = str(node.target).removesuffix(".default").replace("aten.", "aten::", 1)
    place = ", ".join(filter(None, [node.name, source]))
    return Mismatch(f"taper and PyTorch part at {op} (node {place}): {detail}", node.name, op, source)


def difference(ours: Any, theirs: Any, tolerance: float) -> tuple[float, str]:
    """The largest, and a description unless all are within the tolerance."""
    import torch

    if ours is None or theirs is None or isinstance(theirs, str):
        return 0, ""
    ours = torch.from_dlpack(ours) if not isinstance(ours, torch.Tensor) else ours
    if not isinstance(theirs, torch.Tensor):
        theirs = torch.tensor(theirs, dtype=ours.dtype)
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return (
            0,
            f"taper gives {ours.dtype}{list(ours.shape)}, and PyTorch {theirs.dtype}{list(theirs.shape)}",
        )
    wrong = ours != theirs
    wide = torch.complex128 if theirs.is_complex() else torch.float64
    gaps = (ours.to(wide) - theirs.to(wide)).abs().nan_to_num(0, math.inf)
    if theirs.is_floating_point() or theirs.is_complex():
        ours, theirs = ours.to(wide), theirs.to(wide)
        # Small elements are sums of typical ones. A low quantile is blind to masks, which are huge and many.
        sizes = theirs.abs()[theirs.isfinite() & (theirs != 0)]
        typical = 8 * float(sizes.kthvalue(1 + len(sizes) // 10).values) if len(sizes) else 0
        typical = min(typical, float(sizes.mean().nan_to_num()))
        wrong = ~torch.isclose(ours, theirs, tolerance, tolerance * (typical + 1e-3), equal_nan=True)
    elif tolerance >= QUANTIZED_TOLERANCE and theirs.dtype in (torch.int8, torch.uint8):
        wrong = gaps > 256 * tolerance
    largest = float(gaps.max()) if gaps.numel() else 0
    if not wrong.any():
        return largest, ""
    first = tuple(wrong.nonzero()[0].tolist())
    return largest, (
        f"{int(wrong.sum())} of {wrong.numel()} elements differ, the first at {list(first)}, "
        f"where taper gives {ours[first].item():.7g} and PyTorch {theirs[first].item():.7g}; "
        f"the largest difference is {largest:.3g}"
    )


def copied(value: Any) -> Any:
    """As PyTorch's, and safe from a model's writes."""
    import numpy as np
    import torch

    if isinstance(value, np.ndarray | np.generic):
        array = np.array(value)
        return torch.from_dlpack(array.view(NarrowArray)) if is_narrow(array) else torch.from_numpy(array)
    if hasattr(value, "__dlpack__") and not isinstance(value, torch.Tensor):
        value = torch.from_dlpack(value)
    return value.detach().clone() if isinstance(value, torch.Tensor) else value


def is_worth_probing(node: Any) -> bool:
    """Spare results differ between PyTorch's own devices, and fresh memory holds anything."""
    writes = getattr(getattr(node.target, "_schema", None), "is_mutable", False)
    return node.op == "call_function" and bool(node.users or writes) and "empty" not in str(node.target)


def interpret(module: Any, on_value: Callable[[Any, Any], None], *inputs: Any) -> Any:
    """on_value(node, value) sees each value as it is computed, outside branches and loops."""
    import torch

    class Watched(torch.fx.Interpreter):
        def run_node(self, node: Any) -> Any:
            value = super().run_node(node)
            if node.op == "get_attr" and any("wrap_with_" in str(user.target) for user in node.users):
                return functools.partial(interpret, value, on_value)
            on_value(node, value)
            return value

    interpreter = Watched(module)
    interpreter.extra_traceback = False
    return interpreter.run(*inputs, enable_io_processing=False)


class Comparison:
    def __init__(self, program: Any, loaded: Loaded, args: Any, kwargs: Any, tolerance: float | None) -> None:
        import torch

        self.program = program
        self.loaded = loaded
        self.inputs = Parameters(loaded.argument_tree()).flatten(tuple(args), kwargs)
        self.nodes = [node for part in program.graph_module.modules() for node in part.graph.nodes]
        dtypes = {getattr(node.meta.get("val"), "dtype", None) for node in self.nodes}
        has_half = dtypes & {torch.float16, torch.bfloat16}
        weights = (*program.state_dict.values(), *program.constants.values())
        has_codes = any(
            getattr(weight, "dtype", None) in (torch.int8, torch.uint8)
            or hasattr(weight, "__tensor_flatten__")
            for weight in weights
        )
        is_quantized = has_codes or any("quantize" in str(node.target) for node in self.nodes)
        usual = QUANTIZED_TOLERANCE if is_quantized else 3e-2 if has_half else 1e-3
        self.tolerance = usual if tolerance is None else tolerance

    def run_taper(self, loaded: Loaded) -> tuple[list[Any], dict[str, Any]]:
        """Gives the results, and what the inputs and the written weights hold afterwards, by name."""
        ports = input_ports(loaded)
        runner = SessionOptions().open(loaded)
        inputs = tuple(map(copied, self.inputs))
        results = runner.run(inputs)
        held = {name: copied(runner.read_buffer(name)) for name, *_ in runner.buffers()}
        for port, value in zip(ports, inputs, strict=True):
            held[f"input {port.name}"] = value if hasattr(value, "__dlpack__") else None
        return results, held

    def run_pytorch(self, on_value: Callable[[Any, Any], None]) -> tuple[list[Any], dict[str, Any]]:
        """The same."""
        import torch
        from torch.export.graph_signature import ConstantArgument, TensorArgument

        signature = self.program.graph_signature
        weights = {**self.program.state_dict, **self.program.constants}
        given = iter(zip(self.loaded.inputs(), self.inputs, strict=True))
        inputs = []
        held = {}
        for spec in signature.input_specs:
            if spec.kind.name != "USER_INPUT":
                value = held[spec.target] = copied(
                    weights.get(spec.target, torch.empty(0))
                )  # or else a token
            elif isinstance(spec.arg, ConstantArgument):
                value = spec.arg.value
            else:
                (name, _, dtype, _), value = next(given)
                value = held[f"input {name}"] = torch.as_tensor(
                    copied(value), dtype=getattr(torch, str(dtype))
                )
                value = value if isinstance(spec.arg, TensorArgument) else value.item()
            inputs.append(value)
        with torch.no_grad():
            values = interpret(self.program.graph_module, on_value, *inputs)
        results = []
        for spec, value in zip(signature.output_specs, values, strict=True):
            if spec.kind.name == "USER_OUTPUT":
                results.append(value)
            elif spec.kind.name.endswith("MUTATION"):
                held[f"input {spec.target}" if "USER" in spec.kind.name else spec.target] = value
        return results, held

    def raise_at_first_difference(self) -> None:
        """It keeps every intermediate value, so it runs only once the results are known to differ."""
        names = list({node.name: None for node in self.nodes if is_worth_probing(node)})
        probed = dict(zip(names, self.run_taper(self.loaded.with_probes(names))[0], strict=False))

        def compare(node: Any, value: Any) -> None:
            ours = probed.pop(node.name, None) if node.op == "call_function" else None
            if detail := difference(ours, value, self.tolerance)[1]:
                raise mismatch_at(node, detail)

        self.run_pytorch(compare)

    def run(self) -> float:
        largest = 0.0
        our_results, ours_held = self.run_taper(self.loaded)
        results, held = self.run_pytorch(lambda *_: None)
        pairs = [(f"output_{at}", *pair) for at, pair in enumerate(zip(our_results, results, strict=True))]
        for name, ours, theirs in pairs + [(name, ours, held[name]) for name, ours in ours_held.items()]:
            gap, detail = difference(ours, theirs, self.tolerance)
            largest = max(largest, gap)
            if detail:
                self.raise_at_first_difference()
                raise Mismatch(
                    f"taper and PyTorch part in {name}, but at no node when each runs alone: {detail}"
                )
        return largest


def print_agreement(largest: float) -> None:
    print(f"taper and PyTorch agree: the largest difference is {largest:.3g}", file=sys.stderr)


def verify(
    model: Source,
    /,
    args: tuple[Any, ...] | None = None,
    kwargs: dict[str, Any] | None = None,
    *,
    program: str = "",
    tolerance: float | None = None,
    libraries: Libraries = (),
    report: Callable[[float], object] = print_agreement,
) -> None:
    """Raises a Mismatch that names the first node at which taper and PyTorch differ. If they agree, `report`
    gets the largest absolute difference in what they give and write; by default it goes to standard error.

    It runs on `args` and `kwargs`, or else on the inputs that the model was exported with. `tolerance` is
    relative: by default 1e-3, 3e-2 for a model with half-precision values, and 0.1 for a quantised one.

    PyTorch may run code from a file that it loads, so give this only models that you trust.
    """
    if not isinstance(args, tuple | list | None):
        raise TypeError(f"args must be a tuple of the model's arguments, not {type(args).__name__}")
    archive = path_or_bytes(model)
    loaded = read_archive(archive, program, libraries=libraries)
    exported = model if hasattr(model, "graph_signature") else load_in_pytorch(archive, program)
    if args is None and kwargs is None:
        args, kwargs = Parameters(loaded.argument_tree()).build(loaded.sample_inputs())
    report(Comparison(exported, loaded, args or (), kwargs or {}, tolerance).run())
