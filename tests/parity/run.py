"""Compares taper with PyTorch, live, on the cases in families/.

Each case runs as FAMILY/NAME, as it is exported, and as FAMILY/NAME:core, after run_decompositions().
A run of all the exported forms also fails if it leaves out an overload that taper has.
"""

import argparse
import functools
import importlib
import logging
import re
import shlex
import sys
import tempfile
import warnings
from pathlib import Path

import torch

from modes import MODES, Failure
from oracle import Exported
from overload_coverage import Coverage

FORMS = {"": lambda program: program, ":core": lambda program: program.run_decompositions()}

SUBSETS = {
    "all": "",
    "exported": "(?<!:core)$",
    "core": ":core$",
    # Decomposing is slow, so CI does it only where it changes the signature, and for whole models.
    "ci": "(?<!:core)$|^(writes|signatures|models)/",
    # PyTorch will not differentiate running statistics that are inputs.
    "gradients": "^(?!norms/training)"
    "(gradients|models|recurrent|convolution|pooling|attention|norms|jagged|complex|vision|sparse)"
    "/[^:]*$|^quantization_flows/(fake|qat)[^:]*$"
    "|^transforms/(vmap|jvp$|jvp_(ind|lay|of)|prims)[^:]*$",
}


def find_cases():
    cases = {}
    for path in sorted(Path(__file__).with_name("families").glob("*.py")):
        for case in importlib.import_module(f"families.{path.stem}").CASES:
            if cases.setdefault(f"{path.stem}/{case.name}", case) is not case:
                sys.exit(f"error: {path.name} has two cases named {case.name}")
    return cases


def attempt(case, export, form, folder, args):
    """Returns why the case fails, or None."""
    try:
        exported = export()
        folder.mkdir(parents=True, exist_ok=True)
        exported.write_answers(folder)
        if args.mode == "grad":
            exported.write_gradients(folder)
        torch.export.save(FORMS[form](exported.program), folder / "model.pt2")
        MODES[args.mode](shlex.split(args.taper), folder, case.slack)
    except Failure as failure:
        return str(failure)
    except Exception as error:
        return f"{type(error).__name__}: {' '.join(str(error).split())[:400]}"
    return None


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--taper", default="build/taper", help="the command, which may start with qemu")
    parser.add_argument("--mode", default="run", choices=MODES)
    parser.add_argument("--subset", default="all", choices=SUBSETS)
    parser.add_argument("--only", default="", metavar="REGEX", help="what a case's name must contain")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="leave the cases' files in this new folder")
    args = parser.parse_args()
    if args.keep and args.keep.exists():
        parser.error(f"{args.keep} exists already")
    return args


def main():
    args = parse_arguments()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    passed = failed = 0
    is_whole = args.mode == "run" and args.subset in ("all", "exported", "ci") and not args.only
    coverage = Coverage(shlex.split(args.taper)) if is_whole else None
    for stem, case in find_cases().items():
        export = functools.cache(functools.partial(Exported, case))
        for form in FORMS if case.core else [""]:
            name = stem + form
            if not (re.search(SUBSETS[args.subset], name) and re.search(args.only, name)):
                continue
            with tempfile.TemporaryDirectory() as scratch:
                folder = (args.keep or Path(scratch)) / name
                why = attempt(case, export, form, folder, args)
                if coverage and not why:
                    coverage.add(folder / "model.pt2")
            print(f"FAIL {name}: {why}" if why else f"ok   {name}", flush=True)
            passed, failed = passed + (not why), failed + bool(why)
    for name in coverage.missing() if coverage else ():
        print(f"FAIL no case runs {name}")
        failed += 1
    if passed + failed == 0:
        sys.exit("error: no case matches")
    print(f"{passed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
