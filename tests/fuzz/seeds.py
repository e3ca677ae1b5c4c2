"""The first inputs of each fuzz target, made from the fixtures."""

import io
import json
import re
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
FIXTURES = ROOT / "tests/fixtures"
LARGEST = 40_000

EXPRESSIONS = [
    "Add(Mul(Integer(2), Symbol('s0', positive=True, integer=True)), Integer(-1))",
    "FloorDiv(Max(Integer(1), Symbol('u0')), Mod(Symbol('s1'), Integer(3)))",
    "TruncToInt(FloatTrueDiv(ToFloat(Symbol('s0')), Float('1.5', precision=53)))",
    "L['x'].size()[0] % 2 == 0 and not (L['x'].stride()[1] < s1 <= 3 or u0 != 4)",
    "(s0 ** 2 << 1) // math.ceil(s1 / 3) if min(s0, u0) >= 2 else -abs(round(torch._sym_sqrt(s0)))",
]


def entries(archive):
    with zipfile.ZipFile(io.BytesIO(archive)) as opened:
        return {name: opened.read(name) for name in opened.namelist()}


def without_notes(graph):
    """Stack traces are most of a graph, and hold the paths of the machine that exported it."""
    tree = json.loads(graph, object_hook=lambda item: item | {"metadata": {}} if "metadata" in item else item)
    return json.dumps(tree, separators=(",", ":")).encode()


def slim(files, method=zipfile.ZIP_STORED):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, data in files.items():
            if "/.data/" not in name:
                is_graph = "/models/" in name
                archive.writestr(zipfile.ZipInfo(name), without_notes(data) if is_graph else data, method)
    return packed.getvalue()


def read_all(folder, pattern):
    return [path.read_bytes() for path in sorted(folder.rglob(pattern))]


def seeds(target, model_folders):
    models = [entries(data) for folder in [FIXTURES, *model_folders] for data in read_all(folder, "*.pt2")]
    graphs = [without_notes(data) for files in models for name, data in files.items() if "/models/" in name]
    if target == "pt2":
        found = graphs + [slim(files, 8 * (at % 2)) for at, files in enumerate(models[:30])]
    elif target == "values":
        found = [slim(files) for files in models]
    elif target == "expression":
        found = [text.encode() for text in EXPRESSIONS]
        found += [re.sub(rb"s\d+", b"s0", text) for g in graphs for text in re.findall(rb'_str":"(.*?)"', g)]
    elif target == "pickle":
        saved = [data for files in models for name, data in files.items() if name.endswith(".pt")]
        saved = [data for data in saved + read_all(FIXTURES, "*.pt") if data.startswith(b"PK")]
        found = [data for one in saved for name, data in entries(one).items() if name.endswith(".pkl")]
    elif target == "schema":
        found = [
            text for data in read_all(ROOT / "src/ops", "*.cpp") for text in re.findall(rb'def<"(.*?)"', data)
        ]
    else:
        found = read_all(FIXTURES, f"*.{target}")
    return sorted({seed for seed in found if len(seed) <= LARGEST})
