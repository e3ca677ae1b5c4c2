"""bfloat16 and the 8-bit floats, which NumPy has from ml_dtypes but does not pass through DLPack."""

from typing import Any

import ml_dtypes
import numpy as np

from . import _native


def is_narrow(array: Any) -> bool:
    return bool(array.dtype.type.__module__ == ml_dtypes.__name__)


def for_dlpack(array: Any) -> Any:
    return _native.retyped(np.asarray(array).view(f"u{array.itemsize}"), array.dtype.name)


class NarrowArray(np.ndarray):
    """An array that torch.from_dlpack takes, whatever its dtype."""

    def __dlpack__(self, /, **options: Any) -> Any:
        return (for_dlpack(self) if is_narrow(self) else np.asarray(self)).__dlpack__(**options)


def from_bits(bits: Any, dtype: str) -> Any:
    return bits.view(getattr(ml_dtypes, dtype), NarrowArray)
