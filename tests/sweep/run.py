"""Compares taper with PyTorch on the whole models of architectures.py and detectors.py.

Each is exported once, to CACHE/NAME, as the files that tests/parity/oracle.py describes.
"""

import argparse
import logging
import os
import re
import shlex
import shutil
import sys
import warnings
from pathlib import Path

import torch

sys.path.append(str(Path(__file__).parents[1] / "parity"))

from architectures import ARCHITECTURES, build, require_lively
from detectors import DETECTORS
from modes import check_run
from oracle import named_outputs, save

CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "taper" / "sweep"
MODELS = ARCHITECTURES | DETECTORS
CI_SUBSET = (
    "efficientnet",
    "swin_v2",
    "lraspp",
    "wav2vec2",
    "modernbert",
    "t5",
    "qwen3",
    "ssdlite320_mobilenet_v3_large",
    "fasterrcnn_mobilenet_v3_large_320_fpn",
)
SLACK = 5  # on the tolerance of one operator


def exported(name):
    """The model's folder, which is made if it is not there."""
    folder, draft = CACHE / name, CACHE / f"{name}.draft"
    if folder.exists():
        return folder
    spec = build(name, MODELS)
    require_lively(spec)
    draft.mkdir(parents=True, exist_ok=True)
    with torch.no_grad():
        answers = [named_outputs(spec.module(*call)) for call in spec.inputs]
    program = torch.export.export(spec.module, spec.inputs[0], dynamic_shapes=spec.dynamic)
    torch.export.save(program, draft / "model.pt2")
    names = program.graph_signature.user_inputs
    for k, (call, answer) in enumerate(zip(spec.inputs, answers, strict=True)):
        save(dict(zip(names, call, strict=True)), draft / f"in_{k}.safetensors")
        save(answer, draft / f"out_{k}.safetensors")
    return draft.rename(folder)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--taper", default="build/taper", help="the command, which may start with qemu")
    parser.add_argument("--only", default="", metavar="REGEX", help="what a model's name must contain")
    parser.add_argument("--subset", choices=["ci"], help="only a few, of different kinds")
    parser.add_argument("--fresh", action="store_true", help="export again, after a change to the models")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    logging.disable(logging.WARNING)
    torch.set_num_threads(1)
    names = [name for name in (CI_SUBSET if args.subset else MODELS) if re.search(args.only, name)]
    if not names:
        sys.exit("error: no model matches")
    failed = 0
    for name in names:
        if args.fresh:
            shutil.rmtree(CACHE / name, ignore_errors=True)
        try:
            check_run(shlex.split(args.taper), exported(name), SLACK)
        except Exception as error:
            failed += 1
            print(f"FAIL {name}: {type(error).__name__}: {' '.join(str(error).split())[:400]}", flush=True)
        else:
            print(f"ok   {name}", flush=True)
    print(f"{len(names) - failed} passed, {failed} failed")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
