"""Safetensors files, through MXKernels::io."""

import os
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from . import _core
from ._arrays import name_of, numpy_dtype
from ._core import Matrix
from ._types import Array, DType, Format, Result


class TensorInfo(NamedTuple):
    """A tensor as it is stored. `dtype` is as safetensors spells it, such as "BF16"."""

    dtype: str
    shape: tuple[int, ...]
    hadamard: int


class MatrixInfo(NamedTuple):
    """A matrix of `groups` stacked experts, whose input needs a rotation of `hadamard`."""

    format: Format
    groups: int
    rows: int
    cols: int
    hadamard: int


_LOADED_AS = {
    "BF16": "float32",  # which holds it exactly, and NumPy has
    "BOOL": "bool",
    "F8_E4M3": "float8_e4m3fn",
    "F8_E5M2": "float8_e5m2",
    "F8_E8M0": "float8_e8m0fnu",
    **{f"F{bits}": f"float{bits}" for bits in (16, 32, 64)},
    **{f"I{bits}": f"int{bits}" for bits in (8, 16, 32, 64)},
    **{f"U{bits}": f"uint{bits}" for bits in (8, 16, 32, 64)},
}


class Checkpoint:
    """A safetensors file, the index file of a sharded checkpoint, or a folder with either.

    A bad file raises RuntimeError, which names the file, the tensor and the cause.

    Attributes:
        tensors: All that is stored, the elements and scales of matrices among it.
        matrices: The quantised matrices, each under the name that it would have otherwise.
        refusals: What looks quantised or transformed but cannot be loaded, each with the reason.
        metadata: The file's own strings.
    """

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._file = _core.Checkpoint(os.fspath(path))
        self.tensors = {name: TensorInfo(*info) for name, info in self._file.tensors().items()}
        self.matrices = {name: MatrixInfo(*info) for name, info in self._file.matrices().items()}
        self.refusals = self._file.refusals()
        self.metadata = self._file.metadata()

    def load(self, name: str, dtype: DType | None = None, *, hadamard: int = 0) -> Result:
        """Returns a row-major Matrix for one of `matrices`, and otherwise a NumPy array.

        Either is a copy. An array has the stored type, or float32 for BF16, unless `dtype` names
        another type of floats, to which it is rounded once. Weights whose input needs a rotation
        load only if `hadamard` is its size.
        """
        return self._read(_core.Request(name, hadamard, False), name, dtype)

    def load_experts(
        self, pattern: str, dtype: DType | None = None, *, hadamard: int = 0
    ) -> Result:
        """The same for experts that are stored one by one, which it stacks along their first axis.

        One * in `pattern` stands for an expert's number.
        """
        return self._read(_core.Request(pattern, hadamard, True), pattern.replace("*", "0"), dtype)

    def _read(self, request: _core.Request, first: str, dtype: DType | None) -> Result:
        if first in self.matrices and dtype is None:
            return self._file.read_matrix(request, self.matrices[first].format, np.empty(0))
        # For a tensor that is missing or of another type, the library says what is wrong.
        stored = self.tensors.get(first, TensorInfo("F32", (), 0))
        if dtype is None:
            dtype = _LOADED_AS.get(stored.dtype, "float32")
        return self._file.read_tensor(
            request,
            name_of(dtype),
            len(stored.shape),
            lambda shape: np.empty(shape, numpy_dtype(dtype)),
        )


def save(
    path: str | os.PathLike[str],
    tensors: Mapping[str, Array | Matrix],
    metadata: Mapping[str, str] | None = None,
    *,
    hadamard: int = 0,
) -> None:
    """Writes arrays and matrices in host memory as one safetensors file, whole or not at all.

    A Matrix, in any layout, becomes the pair NAME and NAME_scale. `hadamard` records the rotation
    that the matrices were quantised with.
    """
    _core.save(os.fspath(path), dict(tensors), dict(metadata or {}), hadamard)
