#!/usr/bin/env python3
"""Writes docs/operators.md from the registry of a built taper.

example: scripts/operators_page.py build/taper
"""

import argparse
import itertools
import json
import subprocess
import sys
import textwrap
from collections import defaultdict
from pathlib import Path
from typing import TypedDict

PAGE = Path(__file__).resolve().parents[1] / "docs" / "operators.md"
INTRODUCTION = """\
# Operators

`make operators` writes this page from the registry: do not edit it. `taper ops --json` gives each overload's
schema, and `taper info` tells whether a model's operators are all here.

{overloads} overloads of {names} operators are defined. Their in-place, `out=`, `Scalar` and `_copy`
forms follow by rule: see [operator-rules.md](operator-rules.md), which also has the known differences from
PyTorch. `sum{{,.dim_IntList}}` stands for `sum` and `sum.dim_IntList`.
"""
OWN_INTRODUCTION = """\
## taper's own

The others decompose into these, which a model cannot call. A primitive has a shape rule and kernels. A fused
operator has a decomposition, which is its meaning, and a kernel or a rule of its own beside it.
"""


class Row(TypedDict):
    name: str
    kind: str


def listing(names: list[str]) -> str:
    """One word for each operator, with its overloads."""
    overloads = defaultdict(list)
    for name in names:
        base, dot, overload = name.partition(".")
        overloads[base].append(dot + overload)
    words = [
        f"`{base}{ends[0]}`" if len(ends) == 1 else f"`{base}{{{','.join(sorted(ends))}}}`"
        for base, ends in overloads.items()
    ]
    return textwrap.fill(" ".join(words), 116, break_long_words=False) + "\n"


def initial(name: str) -> str:
    return name.lstrip("_")[0].lower()


def page(rows: list[Row]) -> str:
    spaces: dict[str, list[str]] = defaultdict(list)
    own: dict[str, list[str]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: (row["name"].split("::")[1].lstrip("_").lower(), row["name"])):
        space, name = row["name"].split("::")
        (own[row["kind"]] if space == "taper" else spaces[space]).append(name)
    public = [f"{space}::{name}" for space, names in spaces.items() for name in names]
    parts = [INTRODUCTION.format(overloads=len(public), names=len({name.split(".")[0] for name in public}))]
    parts.append("## `aten`\n")
    parts += [listing(list(names)) for _, names in itertools.groupby(spaces.pop("aten"), initial)]
    parts += [f"## `{space}`\n\n{listing(names)}" for space, names in sorted(spaces.items())]
    parts.append(OWN_INTRODUCTION)
    parts += [f"{kind.capitalize()} ({len(names)}):\n{listing(names)}" for kind, names in sorted(own.items())]
    return "\n".join(parts)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if the page differs")
    parser.add_argument("taper", nargs=argparse.PARSER, help="the command, which may start with qemu")
    args = parser.parse_args()
    text = page(json.loads(subprocess.check_output([*args.taper, "ops", "--json"])))
    if not args.check:
        PAGE.write_text(text)
    elif PAGE.read_text() != text:
        sys.exit("error: docs/operators.md is out of date: run make operators")


if __name__ == "__main__":
    main()
