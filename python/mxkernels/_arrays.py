"""Allocates results in the operands' library, so that its allocator and its graphs own them."""

import importlib
import sys
from functools import cache
from typing import Any

import numpy as np

from . import _core
from ._types import Array, DType, Result


@cache
def name_of(dtype: DType) -> str:
    """The name that NumPy, ml_dtypes and torch share for a type."""
    text = str(dtype)
    if text == "bfloat16" or text.startswith("torch."):
        return text.removeprefix("torch.")
    return str(np.dtype(dtype).name)


@cache
def numpy_dtype(dtype: DType) -> np.dtype[Any]:
    name = name_of(dtype)
    if name == "bfloat16" or name.startswith("float8"):
        importlib.import_module("ml_dtypes")  # which teaches NumPy these names
    return np.dtype(name)


@cache
def torch_dtype(dtype: DType) -> DType:
    return getattr(sys.modules["torch"], name_of(dtype))


def empty(like: Array, rows: int, cols: int, dtype: DType) -> Result:
    if isinstance(like, np.ndarray):
        if dtype == "uint8":  # a Matrix's bytes, which NumPy would not start on a cache line
            return np.from_dlpack(_core.empty(like, rows, cols, "uint8"))
        return np.empty((rows, cols), numpy_dtype(dtype))
    torch = sys.modules.get("torch")
    if torch is not None and isinstance(like, torch.Tensor):
        return like.new_empty(rows, cols, dtype=torch_dtype(dtype))
    return _core.empty(like, rows, cols, name_of(dtype))
