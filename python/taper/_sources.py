"""The forms in which a model can be given."""

import copy
import dataclasses
import io
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias, Union

if TYPE_CHECKING:
    from torch.export import ExportedProgram

Source: TypeAlias = Union[str, os.PathLike[str], bytes, bytearray, memoryview, "ExportedProgram"]
Libraries: TypeAlias = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


def checked_path(path: str | os.PathLike[str]) -> str:
    if "\0" in os.fsdecode(path):
        raise ValueError("a path cannot hold a null character")
    return os.fsdecode(path)


def path_or_bytes(source: Source) -> str | bytes:
    """An absolute path, or the bytes of an archive."""
    if isinstance(source, str | os.PathLike):
        return os.path.join(os.getcwd(), checked_path(source))
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if not hasattr(source, "graph_signature"):
        hint = (
            ": export a module with torch.export.export(module, example_inputs)" if callable(source) else ""
        )
        raise TypeError(f"a model is a path, bytes or an ExportedProgram, not {type(source).__name__}{hint}")
    try:
        return saved(source)
    except NotImplementedError:  # PyTorch has no name for the class of a result, such as topk's
        return saved(with_flat_results(source))


def with_flat_results(program: Any) -> Any:
    from torch.utils._pytree import tree_structure

    call, *others = program.module_call_graph
    flat = tree_structure((0,) * call.signature.out_spec.num_leaves)
    changed = copy.copy(program)
    signature = dataclasses.replace(call.signature, out_spec=flat)
    changed._module_call_graph = [dataclasses.replace(call, signature=signature), *others]
    return changed


def saved(program: Any) -> bytes:
    import torch

    archive = io.BytesIO()
    torch.export.save(program, archive)
    return archive.getvalue()
