"""Between arrays and matrices, and between layouts."""

import copyreg
from collections.abc import Callable

from . import _core
from ._core import Matrix
from ._types import Array, DType, Format, Layout, LayoutName, Result, Rule


def _pair(layout: Layout | None) -> tuple[LayoutName, LayoutName] | None:
    return (layout, layout) if isinstance(layout, str) else layout


def quantize(
    values: Array,
    format: Format | None = None,
    rule: Rule | None = None,
    hadamard: int = 0,
    *,
    layout: Layout | None = None,
    out: Matrix | None = None,
) -> Matrix:
    """Quantises a rank-2 array, in blocks of 32 along its rows.

    `format` is "mxfp4" and `layout` "row_major", unless they or `out` say otherwise. An unset
    `rule` is "even" for "mxfp4" and "ratio_ceil" for the others. `hadamard` is the size of a
    rotation, 32, 64 or 128, that comes first. The Matrix does not record it, so rotate the other
    operand alike.
    """
    return _core.quantize(values, format, rule, hadamard, _pair(layout), out)


def dequantize(matrix: Matrix, dtype: DType | None = None, *, out: Array | None = None) -> Result:
    """Returns a matrix's values, as float32 unless `dtype` or `out` says otherwise."""
    return _core.dequantize(matrix, dtype, out)


def hadamard(
    values: Array, size: int, *, dtype: DType | None = None, out: Array | None = None
) -> Result:
    """Rotates each run of `size` elements of a row, as `quantize` would, for a weight-only A.

    The rotation is its own inverse. The result has the type of `values`, unless `dtype` or `out`
    says otherwise.
    """
    return _core.hadamard(values, size, dtype, out)


def pack(matrix: Matrix) -> Matrix:
    """Returns a copy in the layout that is fastest as B on the matrix's device."""
    return repack(matrix, "native")


def repack(matrix: Matrix, layout: Layout | None = None, *, out: Matrix | None = None) -> Matrix:
    """Returns a copy, without loss, that is "row_major" unless `layout` or `out` says otherwise."""
    return _core.repack(matrix, _pair(layout), out)


def interleave(
    gate: Matrix, up: Matrix, *, layout: Layout | None = None, out: Matrix | None = None
) -> Matrix:
    """Returns the B of a SwiGLU: `gate` in the even rows and `up` in the odd ones."""
    return _core.interleave(gate, up, _pair(layout), out)


def wrap(
    elements: Array,
    scales: Array,
    format: Format = "mxfp4",
    *,
    layout: Layout = "row_major",
    rows: int | None = None,
    cols: int | None = None,
) -> Matrix:
    """Makes a Matrix of two rank-2 arrays of bytes, without a copy.

    `layout` is "row_major", or "aiter" for the results of aiter's shuffle_weight and e8m0_shuffle.
    `rows` and `cols` are those that fill `elements`, so give them if it is padded.
    """
    return _core.wrap(elements, scales, format, rows, cols, _pair(layout))


# Stored pickles name this function, so it keeps its name, its module and its arguments.
def _restore(elements: Array, scales: Array, format: Format, cols: int, layout: Layout) -> Matrix:
    return repack(wrap(elements, scales, format, cols=cols), layout)


def _reduce(matrix: Matrix) -> tuple[Callable[..., Matrix], tuple[object, ...]]:
    # A native layout may differ in the process or the release that reads the pickle.
    plain = repack(matrix)
    return _restore, (plain.elements, plain.scales, plain.format, plain.shape[1], matrix.layout)


copyreg.pickle(Matrix, _reduce)
