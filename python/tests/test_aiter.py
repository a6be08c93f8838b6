"""The drop-in of docs/aiter.md, on the inputs and digests of unit_tests/contract/vectors_test.cpp.

The digests are of what aiter's PyTorch reference code, at commit e4048607, made of those inputs.
"""

from typing import Any

import ml_dtypes
import numpy as np
import pytest
from numpy.typing import NDArray

import mxkernels as mx
from support import decode, example


def bell_table(rows: int, cols: int, seed: int) -> NDArray[Any]:
    words = np.random.RandomState(seed).randint(0, 2**32, (rows, cols, 4), np.uint32)
    sums = (words >> 16).astype(int).sum(-1) - 2 * 65535
    return np.asarray(sums / 32768, np.float32).astype(ml_dtypes.bfloat16)


def digest(*arrays: NDArray[Any]) -> int:
    """FNV-1a, of 64 bits."""
    value = 0xCBF29CE484222325
    for byte in b"".join(array.tobytes() for array in arrays):
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value


def shuffle_elements(plain: NDArray[Any]) -> NDArray[Any]:
    rows, width = plain.shape
    return plain.reshape(rows // 16, 16, width // 16, 16).swapaxes(1, 2).reshape(rows, width)


def shuffle_scales(plain: NDArray[Any], row_multiple: int) -> NDArray[Any]:
    rows, width = plain.shape
    padded = np.pad(plain, ((0, -rows % row_multiple), (0, -width % 8)), constant_values=0xFF)
    cells = padded.reshape(len(padded) // 32, 2, 16, -1, 2, 4)
    return cells.transpose(0, 3, 5, 2, 4, 1).reshape(padded.shape)


@pytest.mark.parametrize(
    ("m", "n", "k", "shuffled_digest", "c_digest"),
    [
        (4, 96, 512, 0xE0E2EFC90623F640, 0x7AA03F7644C8B219),
        (33, 80, 320, 0x407B17549AE0035A, 0xB53D39E431FB69AB),
    ],
)
def test_drop_in(m: int, n: int, k: int, shuffled_digest: int, c_digest: int) -> None:
    a = bell_table(m, k, seed=1)
    a_plain, b_plain = mx.quantize(a), mx.quantize(bell_table(n, k, seed=2))
    b_shuffled = shuffle_elements(b_plain.elements)
    scales = [shuffle_scales(matrix.scales, 32) for matrix in (b_plain, a_plain)]
    assert digest(b_shuffled, *scales) == shuffled_digest
    exact = (decode(a_plain) @ decode(b_plain).T).astype(np.float32)
    assert digest(exact) == c_digest

    names: dict[str, Any] = {}
    exec(example("aiter.md", "def gemm_a16wfp4"), names)
    c = names["gemm_a16wfp4"](a, b_shuffled, shuffle_scales(b_plain.scales, 256))
    np.testing.assert_array_equal(c, exact.astype(ml_dtypes.bfloat16), strict=True)
