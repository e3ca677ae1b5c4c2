"""Runs the microbenchmarks at the SIMD level in force, and writes them to the results file."""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

from records import new_parser, record, rounded

COUNTERS = {"gflops": "GFLOP/s", "peak_gflops": "peak", "gbs": "GB/s", "peak_gbs": "read"}


def main() -> None:
    args = new_parser(__doc__).parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / "report.json"
        subprocess.run([args.build / "microbench", f"--benchmark_out={path}"], check=True)
        report = json.loads(path.read_text())
    kernels = {
        run["name"].partition("/iterations")[0]: {
            key: rounded(run[counter]) for key, counter in COUNTERS.items()
        }
        for run in report["benchmarks"]
    }
    simd = report["context"]["simd"]
    record(args.results, f"kernels_{simd}", {"simd": simd, "kernels": kernels}, [])
    for name, rates in kernels.items():
        if rates["gflops"] > rates["peak_gflops"] or rates["gbs"] > rates["peak_gbs"]:
            sys.exit(f"error: {name} passes a limit, so that was mismeasured; is the machine idle?")


if __name__ == "__main__":
    main()
