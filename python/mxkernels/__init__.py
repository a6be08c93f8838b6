"""Microscaled (MX) quantisation and GEMM, on any DLPack array and without a copy.

    import mxkernels as mx
    w = mx.pack(mx.quantize(weights, format="mxfp4"))
    c = mx.gemm(a, w, quantize="mxint8")

A call runs where its operands are, on a GPU in torch's current stream, and releases the GIL.
A caller's mistake raises ValueError. `backend` is "host", "cuda" or "hip". mxkernels.torch has
layers and whole models.
"""

from . import _core
from ._checkpoint import Checkpoint, MatrixInfo, TensorInfo, save
from ._convert import dequantize, hadamard, interleave, pack, quantize, repack, wrap
from ._core import Matrix, backend
from ._products import expert_layer, gemm, gemm_kernels, grouped_gemm, transposed
from ._types import Accumulation, Activation, Format, Layout, Rule

__version__ = f"{_core.version // 10000}.{_core.version // 100 % 100}.{_core.version % 100}"

__all__ = [
    "Accumulation",
    "Activation",
    "Checkpoint",
    "Format",
    "Layout",
    "Matrix",
    "MatrixInfo",
    "Rule",
    "TensorInfo",
    "backend",
    "dequantize",
    "expert_layer",
    "gemm",
    "gemm_kernels",
    "grouped_gemm",
    "hadamard",
    "interleave",
    "pack",
    "quantize",
    "repack",
    "save",
    "transposed",
    "wrap",
]
