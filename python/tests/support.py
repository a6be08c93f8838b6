"""What the tests share: inputs, definitions to compare with, and the manual's programs."""

import re
import runpy
from pathlib import Path
from typing import Any, get_args

import ml_dtypes
import numpy as np
import pytest
from numpy.typing import NDArray

import mxkernels as mx

FORMATS: tuple[mx.Format, ...] = get_args(mx.Format)
DTYPES = (ml_dtypes.bfloat16, np.float16, np.float32, np.float64)
ROOT = Path(__file__).parents[2]
API_V1 = ROOT / "unit_tests/api_v1"

_ELEMENTS: dict[str, tuple[int, Any]] = {
    "mxfp4": (4, ml_dtypes.float4_e2m1fn),
    "mxfp6": (6, ml_dtypes.float6_e2m3fn),
    "mxfp6_e3m2": (6, ml_dtypes.float6_e3m2fn),
    "mxfp8": (8, ml_dtypes.float8_e4m3fn),
    "mxfp8_e5m2": (8, ml_dtypes.float8_e5m2),
    "mxint8": (8, np.int8),
}


def gaussian(*shape: int, seed: int = 0, dtype: Any = np.float32) -> NDArray[Any]:
    return np.random.default_rng([seed, *shape]).standard_normal(shape).astype(dtype)


def decode(matrix: mx.Matrix) -> NDArray[np.float64]:
    """The values of a row-major matrix, read from its bytes by ml_dtypes."""
    assert matrix.layout == ("row_major", "row_major")
    bits, element = _ELEMENTS[matrix.format]
    stored = np.from_dlpack(matrix.elements).view(np.uint8)
    stream = np.unpackbits(stored, axis=1, bitorder="little")
    codes = np.packbits(stream.reshape(len(stream), -1, bits), axis=2, bitorder="little")[..., 0]
    values = codes.view(element).astype(np.float64) / (64 if matrix.format == "mxint8" else 1)
    scales = 2.0 ** (np.from_dlpack(matrix.scales).astype(int) - 127)
    scaled: NDArray[np.float64] = values * scales.repeat(32, axis=1)
    return scaled[:, : matrix.shape[1]]


def sylvester(size: int, cols: int) -> NDArray[Any]:
    """The rotation of `cols` columns in runs of `size`, as a matrix."""
    block: NDArray[Any] = np.ones((1, 1))
    while len(block) < size:
        block = np.kron([[1, 1], [1, -1]], block)
    return np.kron(np.eye(cols // size), block / size**0.5)


def assert_close(actual: Any, expected: Any, tolerance: float = 2e-6) -> None:
    """To a share of the largest value. The default suits fp32 sums of a few hundred terms."""
    np.testing.assert_allclose(
        np.asarray(actual, np.float64), expected, rtol=0, atol=tolerance * np.abs(expected).max()
    )


def example(page: str, containing: str) -> str:
    """The one block of Python on a page of the manual that holds these words."""
    blocks = re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)
    (block,) = (str(block) for block in blocks if containing in block)
    return block


def run_frozen(pattern: str, capsys: pytest.CaptureFixture[str]) -> None:
    """Runs the programs that were written against a release, each of which ends with one word."""
    programs = sorted(API_V1.glob(pattern))
    assert programs
    for program in programs:
        runpy.run_path(str(program))
        assert capsys.readouterr().out.endswith("holds\n"), program


class Foreign:
    """An array of a library that offers nothing but DLPack."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __dlpack__(self, **options: Any) -> Any:
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self.array.__dlpack_device__()
