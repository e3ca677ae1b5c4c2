"""Measures the code that each runtime brings: the peers' installed libraries and taper's runners."""

import subprocess
import sys
import tempfile
from importlib import metadata
from pathlib import Path

from records import CACHE, PEERS, Record, new_parser, record

# What a C++ program links, without the libraries that these load in turn. ExecuTorch's package has its
# runtime, kernels and XNNPACK only inside the Python extension. OpenVINO's figure is its CPU plugin alone.
LIBRARIES = {
    "torch": "torch/lib/libtorch_cpu.so",
    "onnxruntime": "onnxruntime/capi/libonnxruntime.so.*",
    "openvino": "openvino/libs/libopenvino_intel_cpu_plugin.so",
    "executorch": "executorch/extension/pybindings/_portable_lib.*.so",
}


def stripped_size(binary: Path, scratch: Path) -> int:
    copy = scratch / "stripped"
    subprocess.run(["strip", "-o", copy, binary], check=True)
    return copy.stat().st_size


def peer_size(peer: str, scratch: Path) -> Record:
    [library] = Path(str(metadata.distribution(peer).locate_file(""))).glob(LIBRARIES[peer])
    return {"file": f"`{library.name.split('.')[0]}.so`", "bytes": stripped_size(library, scratch)}


def largest_runner(taper: Path, scratch: Path) -> Record:
    sizes = {}
    for model in sorted((CACHE / "models").glob("*/model.pt2")):
        subprocess.run([taper, "compile", model, "-o", scratch], check=True, stdout=subprocess.DEVNULL)
        sizes[model.parent.name] = (scratch / "run").stat().st_size
    if not sizes:
        sys.exit("error: no model is exported yet; run bench/export.py")
    name = max(sizes, key=lambda model: sizes[model])
    return {"file": f"the largest of {len(sizes)} compiled runners, for `{name}`", "bytes": sizes[name]}


def main() -> None:
    args = new_parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        sizes = {"taper": largest_runner(args.build / "taper", Path(scratch))}
        sizes |= {peer: peer_size(peer, Path(scratch)) for peer in PEERS}
    for runtime, size in sizes.items():
        print(f"{runtime:12}{size['bytes']:14,}  {size['file']}")
    record(args.results, "sizes", {"runtimes": sizes}, list(PEERS))


if __name__ == "__main__":
    main()
