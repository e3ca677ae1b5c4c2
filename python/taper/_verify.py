"""Runs a model in PyTorch and in taper, and finds where they part. Only this needs PyTorch."""

import io
import re
from collections.abc import Callable
from typing import Any

from ._model import open_runner, read_archive
from ._native import Error, Loaded
from ._sources import Source, path_or_bytes
from ._trees import Parameters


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


def difference(ours: Any, theirs: Any, tolerance: float) -> str:
    """Empty if there is none."""
    import torch

    if ours is None or theirs is None or isinstance(theirs, str):
        return ""
    ours = torch.from_dlpack(ours) if not isinstance(ours, torch.Tensor) else ours
    if not isinstance(theirs, torch.Tensor):
        theirs = torch.tensor(theirs, dtype=ours.dtype)
    if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
        return f"taper gives {ours.dtype}{list(ours.shape)}, and PyTorch {theirs.dtype}{list(theirs.shape)}"
    wrong = ours != theirs
    if theirs.is_floating_point():
        ours, theirs = ours.double(), theirs.double()
        # Small elements are sums of typical ones. Masks, which are huge, are not typical.
        sizes = theirs.abs()
        typical = float(sizes[sizes < 1e8].mean().nan_to_num())
        wrong = ~torch.isclose(ours, theirs, tolerance, tolerance * (typical + 0.01), equal_nan=True)
    if not wrong.any():
        return ""
    first = tuple(wrong.nonzero()[0].tolist())
    return (
        f"{int(wrong.sum())} of {wrong.numel()} elements differ, the first at {list(first)}, "
        f"where taper gives {ours[first].item():.7g} and PyTorch {theirs[first].item():.7g}"
    )


def copied(value: Any) -> Any:
    """As PyTorch's, and safe from a model's writes."""
    import torch

    if isinstance(value, torch.Tensor):
        return value.detach().clone()
    return torch.from_dlpack(value.copy()) if hasattr(value, "__dlpack__") else value


class Comparison:
    def __init__(self, program: Any, loaded: Loaded, args: Any, kwargs: Any, tolerance: float | None) -> None:
        import torch

        self.program = program
        self.loaded = loaded
        self.parameters = Parameters(loaded.argument_tree())
        self.inputs = self.parameters.flatten(tuple(args), kwargs)
        dtypes = {getattr(node.meta.get("val"), "dtype", None) for node in program.graph.nodes}
        has_half = dtypes & {torch.float16, torch.bfloat16}
        self.tolerance = tolerance if tolerance is not None else 3e-2 if has_half else 1e-3

    def run_taper(self, loaded: Loaded) -> list[Any]:
        return open_runner(loaded).run(tuple(map(copied, self.inputs)))

    def run_pytorch(self, on_value: Callable[[Any, Any], None]) -> list[tuple[Any, Any]]:
        """Gives the node and the value of each result. on_value(node, value) sees each as it is computed."""
        import torch

        class Watched(torch.fx.Interpreter):
            def run_node(self, node: Any) -> Any:
                value = super().run_node(node)
                on_value(node, value)
                return value

        signature = self.program.graph_signature
        weights = {**self.program.state_dict, **self.program.constants}
        given = iter(self.inputs)
        inputs = []
        for spec in signature.input_specs:
            if spec.kind.name != "USER_INPUT":
                inputs.append(weights.get(spec.target, torch.empty(0)))  # or else a token
            elif isinstance(spec.arg, torch.export.graph_signature.ConstantArgument):
                inputs.append(spec.arg.value)
            else:
                inputs.append(next(given))
        interpreter = Watched(self.program.graph_module)
        interpreter.extra_traceback = False
        with torch.no_grad():
            values = interpreter.run(*map(copied, inputs), enable_io_processing=False)
        results = zip(signature.output_specs, self.program.graph.output_node().args[0], values, strict=True)
        return [(node, value) for spec, node, value in results if spec.kind.name == "USER_OUTPUT"]

    def raise_at_first_difference(self) -> None:
        """It keeps every intermediate value, so it runs only once the results are known to differ."""
        nodes = [node for node in self.program.graph.nodes if node.op == "call_function" and node.users]
        names = [node.name for node in nodes]
        probed = dict(zip(names, self.run_taper(self.loaded.with_probes(names)), strict=False))

        def compare(node: Any, value: Any) -> None:
            if detail := difference(probed.pop(node.name, None), value, self.tolerance):
                raise mismatch_at(node, detail)

        self.run_pytorch(compare)

    def run(self) -> None:
        ours = self.run_taper(self.loaded)
        for output, (node, theirs) in zip(ours, self.run_pytorch(lambda *_: None), strict=True):
            if detail := difference(output, theirs, self.tolerance):
                self.raise_at_first_difference()
                raise mismatch_at(node, f"{detail}; no tensor differs when each is computed on its own")


def verify(
    model: Source,
    /,
    args: tuple[Any, ...] | None = None,
    kwargs: dict[str, Any] | None = None,
    *,
    program: str = "",
    tolerance: float | None = None,
) -> None:
    """Raises a Mismatch that names the first node that differs, unless taper gives PyTorch's results.

    It runs on `args` and `kwargs`, or else on the inputs that the model was exported with. `tolerance` is
    relative: by default 1e-3, or 3e-2 for a model with half-precision values.

    PyTorch may run code from a file that it loads, so give this only models that you trust.
    """
    from torch.export.pt2_archive._package import load_pt2

    archive = path_or_bytes(model)
    loaded = read_archive(archive, program)
    exported: Any = model
    if not hasattr(model, "graph_signature"):
        programs = load_pt2(archive if isinstance(archive, str) else io.BytesIO(archive)).exported_programs
        exported = programs[program or ("model" if "model" in programs else next(iter(programs)))]
    if args is None and kwargs is None:
        args, kwargs = Parameters(loaded.argument_tree()).build(loaded.sample_inputs())
    Comparison(exported, loaded, args or (), kwargs or {}, tolerance).run()
