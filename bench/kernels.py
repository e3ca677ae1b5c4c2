"""Runs the microbenchmarks at the SIMD level in force, and writes them to the results file."""

import json
import subprocess
import tempfile
from pathlib import Path

from records import new_parser, record, rounded

COUNTERS = {"gflops": "GFLOP/s", "peak_gflops": "peak", "gbs": "GB/s"}


def main() -> None:
    args = new_parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "report.json"
        subprocess.run([args.build / "microbench", f"--benchmark_out={path}"], check=True)
        report = json.loads(path.read_text())
    kernels = {
        run["name"]: {key: rounded(run[counter]) for key, counter in COUNTERS.items()}
        for run in report["benchmarks"]
    }
    simd, bandwidth = report["context"]["simd"], rounded(float(report["context"]["memory GB/s"]))
    record(args.results, f"kernels_{simd}", {"simd": simd, "memory_gbs": bandwidth, "kernels": kernels}, [])


if __name__ == "__main__":
    main()
