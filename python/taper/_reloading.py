"""Has PyTorch load a saved program, in a process that has not imported what the model was made with."""

import contextlib
import importlib
import io
import json
import re
import zipfile
from typing import Any
from unittest import mock

# Importing each defines the operators of a namespace.
DEFINING_MODULES = {
    b"fbgemm": "fbgemm_gpu",
    b"quantized_decomposed": "torch.ao.quantization.fx._decomposed",
    b"torchao": "torchao.quantization",
    b"torchvision": "torchvision",
}


def define_operators(archive: str | io.BytesIO) -> None:
    with zipfile.ZipFile(archive) as files:
        graphs = b"".join(
            files.read(name) for name in files.namelist() if re.search(r"models/[^/]*\.json$", name)
        )
    for namespace in set(re.findall(rb"torch\.ops\.(\w+)\.", graphs)) & DEFINING_MODULES.keys():
        with contextlib.suppress(ImportError):  # PyTorch then names the operator
            importlib.import_module(DEFINING_MODULES[namespace])


def load_in_pytorch(archive: str | bytes, program: str) -> Any:
    """Only its flat graph is of use: each class among its arguments and results that PyTorch does not know,
    such as those of transformers, becomes a tuple."""
    from torch._export.serde import serialize
    from torch.export.pt2_archive._package import load_pt2
    from torch.utils import _pytree

    def known(node: dict[str, Any]) -> dict[str, Any]:
        is_known = node.get("type") is None or node["type"] in _pytree.SERIALIZED_TYPE_TO_PYTHON_TYPE
        return node if is_known else {**node, "type": "builtins.tuple", "context": "null"}

    def load_tree(text: str) -> Any:
        return _pytree.treespec_loads(json.dumps(json.loads(text, object_hook=known)))

    def opened() -> str | io.BytesIO:
        return archive if isinstance(archive, str) else io.BytesIO(archive)

    define_operators(opened())
    with mock.patch.object(serialize, "treespec_loads", load_tree):
        programs = load_pt2(opened()).exported_programs
    return programs[program or ("model" if "model" in programs else next(iter(programs)))]
