"""Runs the fuzz targets. Their corpora grow in BUILD/fuzz/, and an input that fails is left beside them."""

import argparse
import hashlib
import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from seeds import LARGEST, seeds

# The runs of a brief pass, and the longest input.
TARGETS = {
    "values": (3000, LARGEST + 1000),
    "pt2": (10000, LARGEST),
    "expression": (30000, 2000),
    "pickle": (30000, 4000),
    "safetensors": (50000, 2000),
    "npy": (100000, 500),
    "schema": (100000, 500),
}


def fuzz(target, args):
    corpus = args.build / "fuzz" / target
    corpus.mkdir(parents=True, exist_ok=True)
    for seed in seeds(target, args.models):
        (corpus / hashlib.sha1(seed).hexdigest()).write_bytes(seed)
    runs, longest = TARGETS[target]
    options = [f"-max_total_time={args.seconds}"] if args.seconds else [f"-runs={runs}", "-seed=1"]
    options += [f"-max_len={longest}", "-timeout=60", f"-artifact_prefix={corpus}-"]
    options += ["-entropic=0"]  # its bookkeeping would take half the time on whole models
    command = [args.build / "fuzzer", f"--target={target}", *options, corpus]
    done = subprocess.run(command, stderr=subprocess.PIPE, text=True, errors="replace")
    lines = done.stderr.splitlines()
    report = [line for line in lines if not re.match(r"#\d+\t", line)] if done.returncode else lines[-1:]
    print(f"{target}:", "\n".join(report), flush=True)
    return done.returncode == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path)
    parser.add_argument("--only", nargs="+", choices=TARGETS, default=list(TARGETS))
    parser.add_argument(
        "--seconds", type=int, help="for each target, in place of a brief pass with a fixed seed"
    )
    parser.add_argument(
        "--models", type=Path, nargs="+", default=[], help="folders with more .pt2 files as seeds"
    )
    args = parser.parse_args()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return 0 if all(list(pool.map(lambda target: fuzz(target, args), args.only))) else 1


if __name__ == "__main__":
    sys.exit(main())
