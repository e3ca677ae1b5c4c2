"""The forms in which a model can be given."""

import io
import os
from typing import TYPE_CHECKING, TypeAlias, Union

if TYPE_CHECKING:
    from torch.export import ExportedProgram

Source: TypeAlias = Union[str, os.PathLike[str], bytes, bytearray, memoryview, "ExportedProgram"]


def path_or_bytes(source: Source) -> str | bytes:
    """An absolute path, or the bytes of an archive."""
    if isinstance(source, str | os.PathLike):
        if "\0" in os.fsdecode(source):
            raise ValueError("a path cannot hold a null character")
        return os.path.join(os.getcwd(), os.fsdecode(source))
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if not hasattr(source, "graph_signature"):
        raise TypeError(
            f"a model is a path, bytes or an ExportedProgram, not {type(source).__name__}: "
            "export a module with torch.export.export(module, example_inputs)"
        )
    import torch

    archive = io.BytesIO()
    torch.export.save(source, archive)
    return archive.getvalue()
