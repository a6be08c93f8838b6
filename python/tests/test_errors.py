"""Each mistake names its cause."""

from collections.abc import Callable
from typing import Any

import ml_dtypes
import numpy as np
import pytest

import mxkernels
from support import gaussian

mx: Any = mxkernels  # these calls are wrong on purpose
A = gaussian(4, 64)
B = mx.quantize(gaussian(8, 64))
SQUARE = gaussian(64, 64)
E4M3 = ml_dtypes.float8_e4m3fn


def frozen(array: Any) -> Any:
    array = array.copy()
    array.flags.writeable = False
    return array


VALUE_ERRORS: dict[str, Callable[[], object]] = {
    # The library's own.
    r"^MXKernels::gemm: A \(4 x 32\) and B \(8 x 64\) must": lambda: mx.gemm(A[:, :32], B),
    r"C \(4 x 9\) must be 4 x 8": lambda: mx.gemm(A, B, out=np.empty((4, 9))),
    "overlaps A": lambda: mx.gemm(SQUARE, mx.quantize(SQUARE), out=SQUARE),
    "bias has 7 entries": lambda: mx.gemm(A, B, bias=np.ones(7)),
    "offsets has 1 entries": lambda: mx.grouped_gemm(A, B, np.zeros(1, int)),
    "offsets has 0 entries": lambda: mx.grouped_gemm(A, B, np.zeros(0, int)),
    "each of the 3 groups": lambda: mx.grouped_gemm(A, B, np.zeros(4, int)),
    "since B is transposed": lambda: mx.gemm(A, mx.transposed(B)),
    "rotation of 128 must divide": lambda: mx.quantize(A, hadamard=128),
    "activation is no SwiGLU": lambda: mx.gemm(A, B, swiglu_limit=7),
    "no_such_kernel": lambda: mx.gemm(A, B, kernel="no_such_kernel"),
    "aiter, which mxfp6 lacks": lambda: mx.quantize(A, "mxfp6", layout="aiter"),
    "scales is 8 x 1, but": lambda: mx.wrap(B.elements, B.scales[:, :1]),
    "layout is native": lambda: mx.wrap(B.elements, B.scales, layout="native"),
    "must not be negative": lambda: mx.wrap(B.elements, B.scales, rows=-1),
    "multiples of 32": lambda: B[:, 8:],
    "a row for each token": lambda: mx.expert_layer(A, np.zeros((3, 1), int), A[:, :1], B, B),
    # Those that C++ finds when it compiles, or cannot meet.
    "format is 'fp4', but must be one of mxfp4, mxfp6": lambda: mx.quantize(A, "fp4"),
    "rule is 'up'": lambda: mx.quantize(A, rule="up"),
    "activation is 'swish'": lambda: mx.gemm(A, B, activation="swish"),
    "accumulation is 'fp16'": lambda: mx.gemm(A, B, accumulation="fp16"),
    "A must have rank 2, but has 1": lambda: mx.gemm(A[0], B),
    "bias must have rank 1": lambda: mx.gemm(A, B, bias=np.ones((1, 8))),
    "values must hold bfloat16.*int64": lambda: mx.quantize(np.ones((2, 32), int)),
    "the result must hold bfloat16.*int8": lambda: mx.dequantize(B, "int8"),
    "A holds a type that is not supported": lambda: mx.gemm(A.astype(np.complex64), B),
    "ml_dtypes.float4_e2m1fn": lambda: mx.wrap(B.elements.view(ml_dtypes.float4_e2m1fn), B.scales),
    "offsets must hold 32-bit or 64-bit": lambda: mx.grouped_gemm(A, B, np.zeros(2)),
    "experts must hold 32-bit or 64-bit": lambda: mx.expert_layer(A, A, A, B, B),
    "negative stride": lambda: mx.gemm(A[::-1], B),
    "not aligned": lambda: mx.quantize(np.zeros(129, np.uint8)[1:].view(np.float32)[None]),
    "gemm: out is read-only": lambda: mx.gemm(A, B, out=frozen(np.empty((4, 8)))),
    "quantize: out is read-only": lambda: mx.quantize(gaussian(8, 64), out=B.moved(frozen)),
    "out or dtype": lambda: mx.gemm(A, B, out=np.empty((4, 8)), dtype=np.float32),
    "beta scales the old C": lambda: mx.gemm(A, B, beta=1),
    "rule and hadamard need quantize": lambda: mx.gemm(A, B, hadamard=32),
    "A is quantised already": lambda: mx.gemm(B, B, quantize="mxfp4"),
    "out is mxfp4, but must be mxfp8": lambda: mx.repack(mx.quantize(A, "mxfp8"), out=B),
    "out has another layout": lambda: mx.quantize(A, layout="aiter", out=B),
    "gate is mxfp4, but up is mxfp8": lambda: mx.interleave(B, mx.quantize(A, "mxfp8")),
    "scales holds float8_e4m3fn": lambda: mx.wrap(B.elements, B.scales.view(E4M3)),
    "elements holds float8_e4m3fn": lambda: mx.wrap(B.elements.view(E4M3), B.scales),
    "elements must hold bytes": lambda: mx.wrap(A, B.scales),
    "scales must have contiguous rows": lambda: mx.wrap(B.elements, np.asfortranarray(B.scales)),
    "changed the shape": lambda: B.moved(lambda part: part[1:]),
    "step must be 1": lambda: B[::2],
}

TYPE_ERRORS: dict[str, Callable[[], object]] = {
    "A must be an array that supports DLPack, but is of type list": lambda: mx.gemm([[1.0]], B),
    "offsets must be an array.*NoneType": lambda: mx.grouped_gemm(A, B, None),
    "B must be a Matrix.*ndarray": lambda: mx.gemm(A, A),
    "B must be a Matrix.*Transposed": lambda: mx.gemm(A, mx.transposed(mx.transposed(B))),
    "matrix must be a Matrix.*NoneType": lambda: mx.pack(None),
}


@pytest.mark.parametrize("message", VALUE_ERRORS)
def test_value_errors(message: str) -> None:
    with pytest.raises(ValueError, match=message):
        VALUE_ERRORS[message]()


@pytest.mark.parametrize("message", TYPE_ERRORS)
def test_type_errors(message: str) -> None:
    with pytest.raises(TypeError, match=message):
        TYPE_ERRORS[message]()


def test_numpy_says_why_it_cannot_export_an_array() -> None:
    with pytest.raises(BufferError, match="byte order"):
        mx.quantize(A.astype(">f4"))
