"""Holds the cases against the registry: some test must run each overload that a model can name."""

import json
import re
from pathlib import Path

from modes import call

# They need a library of operators, which tests/check/check_test.cpp has.
RUN_ELSEWHERE = {"higher_order::auto_functionalized", "higher_order::auto_functionalized_v2"}
# Only `taper quantize` writes these, and quantizing.py runs its files.
RUN_ELSEWHERE |= {"allowance::int8_rows", "allowance::int8_groups", "allowance::bfloat16"}
UNEXPORTED = Path(__file__).parents[1] / "lower/unexported_test.cpp"


class Coverage:
    def __init__(self, taper):
        self.taper = taper
        names = {row["name"] for row in json.loads(call(*taper, "ops", "--json"))}
        self.registered = {name for name in names if not name.startswith("taper::")}
        self.run = RUN_ELSEWHERE | set(re.findall(r'"(\w+::[\w.]+)"', UNEXPORTED.read_text()))

    def add(self, model):
        for used in json.loads(call(*self.taper, "info", model, "--json"))["operators"]:
            name = used["name"]
            # A form that comes by rule runs the definition that it is named after.
            self.run.add(name if name in self.registered else re.sub(r"(_|_copy)(?=\.|$)", "", name))

    def missing(self):
        return sorted(self.registered - self.run)
