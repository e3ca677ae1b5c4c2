"""Exports a suite's models for each runtime, to a cache outside the checkout. What is there already stays."""

import argparse
import functools
import gc
import multiprocessing
import os
import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path

import torch

from runtimes import EXPORTERS, MODEL_FILES, failure_file, peer_timer, was_tried
from suites import SUITES, Case, load_suite
from zoo import Spec

MAX_CPU_SECONDS = 600


@functools.cache
def warm_up(runtime: str) -> None:
    """An exporter's first use costs seconds of imports and tables, which each child then inherits."""
    with tempfile.TemporaryDirectory() as scratch:
        case = Case(Spec(torch.nn.Linear(2, 2), [(torch.ones(1, 2),)]), Path(scratch))
        EXPORTERS[runtime](case, case.folder / MODEL_FILES[runtime])


def export_and_check(case: Case, runtime: str, log: Path) -> None:
    with log.open("w") as file:
        os.dup2(file.fileno(), 1)
        os.dup2(file.fileno(), 2)
    resource.setrlimit(resource.RLIMIT_CPU, (MAX_CPU_SECONDS, MAX_CPU_SECONDS))
    draft = case.folder / f"draft-{MODEL_FILES[runtime]}"
    EXPORTERS[runtime](case, draft)
    if runtime != "taper":
        peer_timer(runtime, case, draft, threads=1)
    draft.replace(case.folder / MODEL_FILES[runtime])


def attempt(case: Case, runtime: str) -> str:
    """In a child process, since a peer may abort. A peer's failure is kept, with its log."""
    warm_up(runtime)
    gc.freeze()  # or each child would scan, and so copy, all that it inherits
    log = case.folder / f"{runtime}.log"
    child = multiprocessing.get_context("fork").Process(target=export_and_check, args=(case, runtime, log))
    start = time.monotonic()
    child.start()
    child.join()
    if child.exitcode == 0:
        log.unlink()
        return f"{time.monotonic() - start:.0f} s"
    if runtime == "taper":
        sys.exit(f"error: torch.export failed; see {log}")
    return f"failed with status {child.exitcode}; see {log.replace(failure_file(case, runtime))}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="some of the models, in place of all")
    parser.add_argument("--suite", choices=SUITES, default=SUITES[0])
    parser.add_argument("--runtimes", nargs="+", choices=EXPORTERS, default=list(EXPORTERS))
    args = parser.parse_args()
    torch.set_num_threads(1)  # OpenMP's threads do not survive a fork
    suite = load_suite(args.suite)
    for name in suite.choose(args.names):
        case = suite.case(name)
        if not case.is_current():
            shutil.rmtree(case.folder, ignore_errors=True)
            case.folder.mkdir(parents=True)
            (case.folder / "fingerprint").write_text(case.fingerprint())
        for runtime in args.runtimes:
            if not was_tried(case, runtime):
                print(f"export of {name} for {runtime}: {attempt(case, runtime)}", flush=True)


if __name__ == "__main__":
    main()
