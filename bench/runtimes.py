"""How each runtime exports a model, and how it is then called."""

import json
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file, save_file
from torch.utils import _pytree as pytree

from suites import Case
from zoo import Joined

# Measures for some seconds, and gives the median milliseconds of a call.
Timer = Callable[[float], float]
Call = Callable[[], Any]
MODEL_FILES = {
    "taper": "model.pt2",
    "onnxruntime": "model.onnx",
    "openvino": "model.onnx",
    "executorch": "model.pte",
}
INPUTS_FILE = "inputs.safetensors"


def positional(case: Case) -> torch.nn.Module:
    """Exporters would otherwise fill in the defaults of forward()."""
    return Joined(lambda s, *inputs: s.net(*inputs), net=case.spec.module).eval()


def export_pt2(case: Case, path: Path) -> None:
    spec = case.spec
    program = torch.export.export(spec.module, spec.inputs[0], dynamic_shapes=spec.dynamic)
    names = program.graph_signature.user_inputs
    save_file(dict(zip(names, case.inputs, strict=True)), case.folder / INPUTS_FILE)
    torch.export.save(program, path)


def export_onnx(case: Case, path: Path) -> None:
    torch.backends.mha.set_fastpath_enabled(False)  # ONNX cannot express the fused layer
    names = [f"input_{i}" for i in range(len(case.inputs))]
    torch.onnx.export(positional(case), case.inputs, path, input_names=names, dynamo=False)


def export_pte(case: Case, path: Path) -> None:
    from executorch.backends.xnnpack.partition.xnnpack_partitioner import XnnpackPartitioner
    from executorch.exir import EdgeCompileConfig, to_edge_transform_and_lower

    program = torch.export.export(positional(case), case.inputs)
    # It has kernels for some operators outside core ATen, which this check would refuse.
    config = EdgeCompileConfig(_check_ir_validity=False)
    lowered = to_edge_transform_and_lower(program, partitioner=[XnnpackPartitioner()], compile_config=config)
    path.write_bytes(lowered.to_executorch().buffer)


def open_eager(case: Case, _path: Path, threads: int) -> Call:
    torch.set_num_threads(threads)
    module, inputs = case.spec.module, case.inputs
    return lambda: module(*inputs)


def open_onnx(case: Case, path: Path, threads: int) -> Call:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = threads, 4
    session = onnxruntime.InferenceSession(path, options)
    # The exporter drops the inputs that the graph does not use.
    feed = {i.name: case.inputs[int(i.name.removeprefix("input_"))].numpy() for i in session.get_inputs()}
    return lambda: session.run(None, feed)


def open_vino(case: Case, path: Path, threads: int, precision: str = "f32") -> Call:
    import openvino

    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": precision}
    settings |= {"PERFORMANCE_HINT": "LATENCY", "ENABLE_CPU_PINNING": False}
    model = openvino.Core().compile_model(path, "CPU", settings)
    request = model.create_infer_request()
    names = (next(name for name in port.names if name.startswith("input_")) for port in model.inputs)
    feed = [case.inputs[int(name.removeprefix("input_"))].numpy() for name in names]
    return lambda: request.infer(feed, share_inputs=True, share_outputs=True).to_tuple()


def open_pte(case: Case, path: Path, threads: int) -> Call:
    from executorch.extension.pybindings import portable_lib
    from executorch.runtime import Runtime

    if portable_lib._threadpool_get_thread_count() != threads:
        portable_lib._unsafe_reset_threadpool(threads)
    program = Runtime.get().load_program(path)
    return lambda: program.load_method("forward").execute(case.inputs)  # the program loads it only once


OPENERS: dict[str, Callable[[Case, Path, int], Call]] = {
    "torch": open_eager,
    "onnxruntime": open_onnx,
    "openvino": open_vino,
    "executorch": open_pte,
}
EXPORTERS = {"taper": export_pt2, "onnxruntime": export_onnx, "executorch": export_pte}


def exporter_of(runtime: str) -> str:
    return "onnxruntime" if runtime == "openvino" else runtime


def failure_file(case: Case, runtime: str) -> Path:
    return case.folder / f"{exporter_of(runtime)}.failed"


def was_tried(case: Case, runtime: str) -> bool:
    if exporter_of(runtime) not in EXPORTERS:
        return True
    return (case.folder / MODEL_FILES[runtime]).exists() or failure_file(case, runtime).exists()


def peer_timer(peer: str, case: Case, path: Path, threads: int) -> Timer:
    """The first call, which is checked against eager PyTorch, is the warm-up."""
    call = OPENERS[peer](case, path, threads)
    with torch.inference_mode():
        case.require_answer([torch.as_tensor(output) for output in pytree.tree_leaves(call())])
    return timer_of(call)


def timer_of(call: Call) -> Timer:
    def median_ms(seconds: float) -> float:
        times: list[float] = []
        end = time.perf_counter() + seconds
        with torch.inference_mode():
            while not times or time.perf_counter() < end:
                start = time.perf_counter()
                call()
                times.append(time.perf_counter() - start)
        return statistics.median(times) * 1e3

    return median_ms


@dataclass
class TaperTimer:
    taper: Path
    case: Case
    threads: int
    simd: str = ""
    model: str = MODEL_FILES["taper"]

    def command(self, name: str, *options: str | Path) -> bytes:
        model, inputs = self.case.folder / self.model, self.case.folder / INPUTS_FILE
        arguments = ["-i", str(inputs), "--threads", str(self.threads)]
        return subprocess.check_output([self.taper, name, model, *arguments, *options])

    def require_answer(self) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            path = Path(scratch) / "outputs.safetensors"
            self.command("run", "-o", path)
            outputs = load_file(path)
            self.case.require_answer([outputs[f"output_{i}"] for i in range(len(outputs))])

    def __call__(self, seconds: float) -> float:
        timing = json.loads(self.command("bench", "--json", "--seconds", str(seconds)))
        self.simd = timing["simd"]
        return float(timing["median_ms"])
