"""Estimates how fast the inner loops of `make arm` run, with llvm-mca's models of Arm's cores.

A loop is held against its multiplying instructions alone. Every load is taken to hit L1.
"""

import argparse
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

CORES = {"neoverse-n1": "Neoverse N1", "neoverse-v1": "Neoverse V1", "neoverse-v2": "Neoverse V2"}
PRODUCTS = {"fmla": 4, "fmlal2?": 4, "bfdot": 8, "sdot": 16, "usmmla": 32, "smmla": 32}
NOT_ON_N1 = {"fmlal2?", "bfdot", "usmmla", "smmla"}


@dataclass
class Loop:
    title: str
    function: str
    instruction: str


LOOPS = [
    Loop("float32, 6 rows", r"multiply_tiles<.*FloatWeights, 6, 4>", "fmla"),
    Loop("bfloat16, 6 rows", r"multiply_tiles<.*PairWeights<true>, 6, 4>", "bfdot"),
    Loop("float16, 1 row", r"float16_dots", "fmlal2?"),
    Loop("int8, 4 rows", r"WholeRows<.*DotTile, 4, 1>", "sdot"),
    Loop("int8, 6 rows", r"WholeRows<.*MatrixTile, 6, 1>", "usmmla"),
    Loop("int4, 4 rows", r"Groups<.*DotTile, 4, 1>", "sdot"),
    Loop("int4, 6 rows", r"Groups<.*MatrixTile, 6, 1>", "smmla"),
    Loop("int4, 1 row", r"int4_dots<", "sdot"),
]


def functions_in(binary: Path) -> dict[str, list[tuple[int, str]]]:
    command = ["llvm-objdump-19", "--disassemble", "--demangle", "--no-show-raw-insn", str(binary)]
    listing = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    parts = re.split(r"^[0-9a-f]+ <(.*)>:$", listing, flags=re.MULTILINE)[1:]
    return {
        name: [(int(at, 16), text) for at, text in re.findall(r"^ *([0-9a-f]+):\s+(.*)", body, re.MULTILINE)]
        for name, body in zip(parts[::2], parts[1::2], strict=True)
    }


def innermost_loops(code: list[tuple[int, str]]) -> list[list[str]]:
    loops = []
    for end, text in code:
        branch = re.match(r"(b\.\w+|cbn?z)\s.*?0x([0-9a-f]+)", text)
        body = [line for at, line in code if branch and int(branch[2], 16) <= at < end]
        if body and not any(re.match(r"(b|b\.\w+|[ct]bn?z|ret)\b", line) for line in body):
            loops.append([*body, "b.ne ."])
    return loops


def cycles(code: list[str], core: str) -> float:
    iterations = 200
    command = ["llvm-mca-19", "--mtriple=aarch64", f"--mcpu={core}", f"--iterations={iterations}"]
    report = subprocess.run(command, input="\n".join(code), capture_output=True, text=True, check=True).stdout
    return int(re.findall(r"Total Cycles:\s+(\d+)", report)[0]) / iterations


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("binary", type=Path, nargs="?", default=Path("build-arm/taper"))
    parser.add_argument("--show", action="store_true", help="print the loops")
    args = parser.parse_args()
    functions = functions_in(args.binary)
    print(f"| Loop | Instruction | {' | '.join(CORES.values())} |\n|---|---|{'--:|' * len(CORES)}")
    for loop in LOOPS:
        found = [
            ([line for line in body if re.match(rf"{loop.instruction}\s", line)], body)
            for name, code in functions.items()
            if re.search(loop.function, name)
            for body in innermost_loops(code)
            if loop.title.startswith("int4") == any(line.startswith("ushr") for line in body)
        ]
        products, body = max(found, key=lambda pair: len(pair[0]))
        cells = []
        for core in CORES:
            if core == "neoverse-n1" and loop.instruction in NOT_ON_N1:
                cells.append("")
                continue
            taken = cycles(body, core)
            rate = len(products) * PRODUCTS[loop.instruction] / taken
            cells.append(f"{rate:.1f} ({cycles(products, core) / taken:.0%})")
        print(f"| {loop.title} | `{products[0].split()[0]}` | {' | '.join(cells)} |")
        if args.show:
            print(*body, sep="\n")


if __name__ == "__main__":
    main()
