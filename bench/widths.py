"""Races what `taper quantize` writes against its peers at the same width, turn about, and gives the errors.

int8 is calibrated on the timed input for every runtime. ONNX Runtime's own tools quantise for it and for
OpenVINO. An error is the RMS difference from eager float32 over the output's RMS.
"""

import logging
import statistics
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import onnxruntime
import torch
from onnxruntime import quantization
from safetensors.torch import load_file
from torch.utils import _pytree as pytree

from race import best_times, export_if_needed
from records import Table, new_parser
from runtimes import INPUTS_FILE, MODEL_FILES, Call, TaperTimer, open_onnx, open_vino, timer_of
from suites import Case, load_suite

# Those of a millisecond or more.
MODELS = [
    *("lstm_tagger", "resnet18", "mobilenet_v2", "mobilenet_v3_small", "vit_tiny"),
    *("minilm", "gpt2_small", "llama_small", "whisper_encoder"),
]


def feed_of(case: Case, onnx: Path) -> dict[str, Any]:
    names = [port.name for port in onnxruntime.InferenceSession(onnx).get_inputs()]
    return {name: case.inputs[int(name.removeprefix("input_"))].numpy() for name in names}


class Calibration:
    def __init__(self, feed: dict[str, Any]) -> None:
        self.left = [feed]

    def get_next(self) -> dict[str, Any] | None:
        return self.left.pop() if self.left else None


def int8_onnx(case: Case, static: bool) -> Path:
    source = case.folder / MODEL_FILES["onnxruntime"]
    path = source.with_name("static.onnx" if static else "dynamic.onnx")
    if path.exists() and path.stat().st_mtime >= source.stat().st_mtime:
        return path
    if not static:
        quantization.quantize_dynamic(source, path, per_channel=True, op_types_to_quantize=["MatMul", "LSTM"])
        return path
    # Between the products of other models, bytes cost more than they save.
    is_convolutional = sum(isinstance(part, torch.nn.Conv2d) for part in case.spec.module.modules()) > 1
    quantization.quantize_static(
        source,
        path,
        Calibration(feed_of(case, source)),
        per_channel=True,
        activation_type=quantization.QuantType.QUInt8,
        op_types_to_quantize=None if is_convolutional else ["Conv", "MatMul", "Gemm"],
    )
    return path


def open_autocast(case: Case, threads: int) -> Call:
    torch.set_num_threads(threads)

    def call() -> Any:
        with torch.autocast("cpu"):
            return case.spec.module(*case.inputs)

    return call


def peers_of(case: Case, width: str, threads: int) -> dict[str, Callable[[], Call]]:
    if width == "bfloat16":
        return {
            "PyTorch autocast": lambda: open_autocast(case, threads),
            "OpenVINO": lambda: open_vino(case, case.folder / MODEL_FILES["onnxruntime"], threads, "bf16"),
        }
    return {
        "ONNX Runtime, static": lambda: open_onnx(case, int8_onnx(case, True), threads),
        "ONNX Runtime, dynamic": lambda: open_onnx(case, int8_onnx(case, False), threads),
        "OpenVINO": lambda: open_vino(case, int8_onnx(case, True), threads, "f32"),
    }


def works(call: Call) -> bool:
    """PyTorch has no LSTM in bfloat16 for some CPUs."""
    try:
        with torch.inference_mode():
            call()
    except RuntimeError as error:
        print(f"A peer is left out: {error}")
        return False
    return True


def error_of(case: Case, outputs: Any) -> str:
    got, want = torch.as_tensor(pytree.tree_leaves(outputs)[0]).float(), case.answer[0]
    return f"{(got - want).norm() / want.norm():.2g}"


def race(case: Case, taper: Path, width: str, threads: int) -> tuple[float, list[str]]:
    model, smaller = case.folder / MODEL_FILES["taper"], case.folder / f"{width}.pt2"
    command: list[str | Path] = [taper, "quantize", model, "--to", width, "-o", smaller]
    subprocess.check_output([*command, "--calibrate", case.folder / INPUTS_FILE])
    ours = TaperTimer(taper, case, threads, model=smaller.name)
    ours.command("run", "-o", case.folder / "answer.safetensors")
    calls = {name: call for name, make in peers_of(case, width, threads).items() if works(call := make())}
    times = best_times(
        {name: timer_of(call) for name, call in calls.items()} | {"taper": ours}, 0.25, threads
    )
    fastest = min(calls, key=times.__getitem__)
    with torch.inference_mode():
        theirs = error_of(case, calls[fastest]())
    own = error_of(case, load_file(case.folder / "answer.safetensors")["output_0"])
    ratio, size = times["taper"] / times[fastest], smaller.stat().st_size / model.stat().st_size
    return ratio, [f"{times['taper']:.3g}", f"{ratio:.2f}", fastest, own, theirs, f"{size:.2f}"]


def main() -> None:
    parser = new_parser(__doc__)
    parser.add_argument("widths", nargs="*", default=["int8", "bfloat16"])
    parser.add_argument("--threads", type=int, default=1)
    args = parser.parse_args()
    suite = load_suite("models")
    logging.disable(logging.WARNING)
    for width in args.widths:
        table = Table(width, "ms", "Over the fastest peer", "That peer", "Error", "Its error", "File size")
        ratios = []
        for name in MODELS:
            case = suite.case(name)
            export_if_needed(case, suite.name, MODELS, ["taper", "onnxruntime"])
            ratio, cells = race(case, args.build / "taper", width, args.threads)
            ratios.append(ratio)
            table.add(name, *cells)
        note = f"The median ratio is {statistics.median(ratios):.2f}, on one core."
        table.finish(f"width_{width}", note, ("torch", "onnxruntime", "openvino"))


if __name__ == "__main__":
    main()
