"""Opens an ONNX Runtime session and runs it once, in a fresh process. Prints the time and memory as JSON.

usage: onnx_start.py MODEL.onnx INPUT.npy ...
"""

import json
import re
import sys
import time
from pathlib import Path

import numpy


def status_bytes(field: str) -> int:
    [kibibytes] = re.findall(rf"{field}:\s*(\d+) kB", Path("/proc/self/status").read_text())
    return int(kibibytes) * 1024


def main() -> None:
    feed = {f"input_{i}": numpy.load(path) for i, path in enumerate(sys.argv[2:])}
    python_alone = status_bytes("VmRSS")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    start = time.perf_counter()
    session = onnxruntime.InferenceSession(sys.argv[1], options)
    session.run(None, feed)
    milliseconds = (time.perf_counter() - start) * 1e3
    print(json.dumps({"ms": milliseconds, "bytes": status_bytes("VmHWM") - python_alone}))


if __name__ == "__main__":
    main()
