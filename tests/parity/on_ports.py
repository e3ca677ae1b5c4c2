"""Compares each port with PyTorch, on a sample of the cases in families/.

For the Cortex-M, a part of the sample is compiled into one library.
"""

import argparse
import logging
import os
import re
import subprocess
import sys
import tempfile
import warnings
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import torch

from common import ROOT, TAPER
from modes import Failure, call, check_run, require_same_tensors
from oracle import Exported
from run import find_cases
from targets import COMMANDS, QEMU_CORTEX, wine_server

# By how their names begin.
LEFT_OUT = {
    "armv7": ("functions/neighbouring_floats",),  # its NEON takes subnormal numbers as zeros
    "cortex-m4": ("random/",),  # their samples outgrow the board's 16 MB
}


def export(case, folder):
    folder.mkdir()
    exported = Exported(case)
    exported.write_answers(folder)
    torch.export.save(exported.program, folder / "model.pt2")


def build_for_cortex(folders, out):
    models = [folder.with_suffix(".pt2") for folder in folders]
    for model, folder in zip(models, folders, strict=True):
        model.symlink_to(folder / "model.pt2")
    options = ["--name", "cases", "--target", "cortex-m4", "--source-only", "-o", out]
    subprocess.run([TAPER, "compile", *models, *options], check=True, stdout=subprocess.DEVNULL)
    with open(out / "CMakeLists.txt", "a") as project:
        project.write(f"include({ROOT}/tests/ports/cortex/runner.cmake)\n")
    call("cmake", "-S", out, "-B", out / "build", "-G", "Ninja", "--toolchain", out / "taper/cortex-m4.cmake")
    subprocess.run(["ninja", "--quiet", "-C", out / "build", "run"], check=True)
    return out / "build/run"


def check_cortex(runner, folder, slack):
    for inputs in sorted(folder.glob("in_*")):
        line = ("run", runner.parent.with_name("weights"), folder.name, inputs, folder / "cortex")
        words = ",".join(f"arg={word}" for word in line)
        call(*QEMU_CORTEX, "-semihosting-config", f"enable=on,{words}", "-kernel", runner)
        require_same_tensors(folder / "cortex", folder / inputs.name.replace("in_", "out_"), slack)


def failures_of(checks, name, folder, slack):
    found = []
    for port, check in checks.items():
        if name.startswith(LEFT_OUT.get(port, ())):
            continue
        try:
            check(folder, slack)
        except (Failure, subprocess.TimeoutExpired) as failure:
            found.append(f"FAIL {name} on {port}: {failure}")
    return found


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--every", type=int, default=24, metavar="N", help="take one case in N")
    parser.add_argument("--cortex-every", type=int, default=4, metavar="N", help="and each Nth of those")
    parser.add_argument("--only", default="", metavar="REGEX", help="what a case's name must contain")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    # By name, so that a new case leaves the rest of the sample as it is.
    cases = [
        (name, case)
        for name, case in find_cases().items()
        if re.search(args.only, name) and zlib.crc32(name.encode()) % args.every == 0
    ]
    with tempfile.TemporaryDirectory() as scratch, wine_server(), ThreadPoolExecutor(os.cpu_count()) as pool:
        folders = [Path(scratch) / f"case{at}" for at in range(len(cases))]
        checks = {port: partial(check_run, command) for port, command in COMMANDS.items()}
        jobs = []
        for (name, case), folder in zip(cases, folders, strict=True):
            export(case, folder)
            jobs.append(pool.submit(failures_of, checks, name, folder, case.slack))
        runner = build_for_cortex(folders[:: args.cortex_every], Path(scratch) / "cortex")
        for (name, case), folder in list(zip(cases, folders, strict=True))[:: args.cortex_every]:
            jobs.append(
                pool.submit(
                    failures_of, {"cortex-m4": partial(check_cortex, runner)}, name, folder, case.slack
                )
            )
        failures = [line for job in jobs for line in job.result()]
    print(
        *failures,
        f"{len(cases)} cases, {len(jobs) - len(cases)} on the Cortex-M too: {len(failures)} failures",
        sep="\n",
    )
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
