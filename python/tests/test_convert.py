import copy
import gc
import pickle
import weakref
from typing import Any

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mxkernels as mx
from support import DTYPES, FORMATS, Foreign, assert_close, decode, gaussian, sylvester

ERRORS = dict(zip(FORMATS, (0.13, 0.035, 0.06, 0.03, 0.06, 0.01), strict=True))


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("dtype", DTYPES)
def test_every_format_holds_every_type(format: mx.Format, dtype: Any) -> None:
    values = gaussian(9, 200, dtype=dtype)
    matrix = mx.quantize(values, format)
    assert (matrix.shape, matrix.format) == ((9, 200), format)
    exact, held = values.astype(float), decode(matrix)
    assert np.linalg.norm(held - exact) < ERRORS[format] * np.linalg.norm(exact)
    result = mx.dequantize(matrix, dtype)
    assert result.dtype == dtype
    assert_array_equal(result, held.astype(dtype))


def test_defaults_are_row_major_mxfp4_and_float32() -> None:
    matrix = mx.quantize(gaussian(2, 32, dtype=np.float64))
    assert (matrix.format, matrix.layout) == ("mxfp4", ("row_major", "row_major"))
    assert mx.dequantize(matrix).dtype == np.float32
    assert "2 x 32" in repr(matrix)


@pytest.mark.parametrize(
    ("format", "rule", "scales"),
    [
        ("mxfp4", None, [125, 125, 126]),
        ("mxfp4", "even", [125, 125, 126]),
        ("mxfp4", "floor", [125, 125, 125]),
        ("mxfp4", "ratio_ceil", [125, 126, 126]),
        ("mxfp4", "ceil", [126, 126, 126]),
        ("mxfp8", None, [119, 119, 120]),
    ],
)
def test_rules(format: mx.Format, rule: mx.Rule | None, scales: list[int]) -> None:
    matrix = mx.quantize(np.array([[1.25], [1.625], [1.8125]]), format, rule)
    assert matrix.scales[:, 0].tolist() == scales


@pytest.mark.parametrize("size", [32, 64, 128])
def test_rotation(size: int) -> None:
    values = gaussian(3, 256)
    rotated = mx.hadamard(values, size)
    assert_close(rotated, values @ sylvester(size, 256))
    assert_array_equal(decode(mx.quantize(values, hadamard=size)), decode(mx.quantize(rotated)))


@pytest.mark.parametrize("layout", ["aiter", "native", ("row_major", "aiter")])
def test_layouts_keep_the_values(layout: mx.Layout) -> None:
    values = gaussian(40, 96)
    plain = mx.quantize(values)
    for other in mx.quantize(values, layout=layout), mx.repack(plain, layout):
        assert other.layout == ((layout, layout) if isinstance(layout, str) else layout)
        assert_array_equal(mx.dequantize(other), decode(plain))
        assert_array_equal(mx.repack(other).elements, plain.elements)


def test_pack_is_native_and_starts_on_a_cache_line() -> None:
    packed = mx.pack(mx.quantize(gaussian(40, 96)))
    assert packed.layout == ("native", "native")
    assert packed.elements.ctypes.data % 64 == 0


def test_strided_views_are_read_and_written_in_place() -> None:
    values = gaussian(64, 20).T[::2]
    values.flags.writeable = False
    matrix = mx.quantize(values)
    assert_array_equal(decode(matrix), decode(mx.quantize(values.copy())))
    canvas = np.zeros((10, 128))
    view = canvas[:, ::2]
    assert mx.dequantize(matrix, out=view) is view
    assert_array_equal(canvas[:, ::2], decode(matrix))
    assert not canvas[:, 1::2].any()


def test_wrap_shares_the_callers_bytes_and_keeps_them_alive() -> None:
    elements, scales = np.zeros((2, 16), np.uint8), np.full((2, 1), 128, np.uint8)
    matrix = mx.wrap(elements, scales.view(ml_dtypes.float8_e8m0fnu))
    elements[1, 0] = 0x72
    assert mx.dequantize(matrix)[1, :3].tolist() == [2, 12, 0]
    assert mx.quantize(np.full((2, 32), 6.0), out=matrix) is matrix
    assert (elements == 0x77).all() and (scales == 127).all()

    alive = weakref.ref(elements)
    del elements
    gc.collect()
    assert alive() is not None
    del matrix
    assert alive() is None


@pytest.mark.parametrize("format", FORMATS)
def test_wrap_infers_the_columns_of_every_format(format: mx.Format) -> None:
    matrix = mx.quantize(gaussian(3, 50), format)
    assert mx.wrap(matrix.elements, matrix.scales, format).shape == (3, 64)
    part = mx.wrap(matrix.elements, matrix.scales, format, rows=2, cols=50)
    assert_array_equal(mx.dequantize(part), decode(matrix)[:2])


def test_slices_share_memory() -> None:
    matrix = mx.quantize(gaussian(70, 100))
    part = matrix[3:9, 32:]
    assert np.shares_memory(part.elements, matrix.elements)
    assert_array_equal(mx.dequantize(part), decode(matrix)[3:9, 32:])
    assert_array_equal(mx.dequantize(mx.pack(matrix)[32:]), decode(matrix)[32:])
    assert mx.pack(matrix)[70:].shape == (0, 100)


def test_interleave() -> None:
    gate, up = mx.quantize(gaussian(3, 32)), mx.quantize(gaussian(3, 32, seed=1))
    both = decode(mx.interleave(gate, up))
    assert_array_equal(both[0::2], decode(gate))
    assert_array_equal(both[1::2], decode(up))


def test_a_matrix_can_be_moved_copied_and_pickled() -> None:
    matrix = mx.pack(mx.quantize(gaussian(5, 40)))
    for other in matrix.moved(np.copy), copy.deepcopy(matrix), pickle.loads(pickle.dumps(matrix)):
        assert other.layout == matrix.layout
        assert not np.shares_memory(other.elements, matrix.elements)
        assert_array_equal(mx.dequantize(other), mx.dequantize(matrix))


def test_another_librarys_results_speak_dlpack() -> None:
    values = gaussian(4, 64)
    result = mx.dequantize(mx.quantize(Foreign(values)))
    assert not isinstance(result, np.ndarray)
    assert_array_equal(np.from_dlpack(result), decode(mx.quantize(values)))


@pytest.mark.parametrize("shape", [(0, 32), (3, 0), (0, 0), (1, 1)])
def test_smallest_shapes(shape: tuple[int, int]) -> None:
    ones = np.ones(shape)
    assert_array_equal(mx.dequantize(mx.pack(mx.quantize(ones))), ones, strict=False)
    assert_array_equal(mx.gemm(ones, mx.quantize(ones)), ones @ ones.T)
