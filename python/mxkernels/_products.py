"""The products. The order of the arguments to _core is that of python/src/products.cpp."""

from . import _core
from ._core import Matrix, Transposed
from ._types import Accumulation, Activation, Array, DType, Format, Result, Rule


def transposed(matrix: Matrix) -> Transposed:
    """Marks a B that multiplies from its other side: C[m, k] = A[m, n] @ B[n, k].

    That is the gradient of the weight-only product, from the same stored weights.
    """
    return Transposed(matrix)


def gemm(
    a: Array | Matrix,
    b: Matrix | Transposed,
    *,
    quantize: Format | None = None,
    rule: Rule | None = None,
    hadamard: int = 0,
    alpha: float = 1.0,
    beta: float = 0.0,
    bias: Array | None = None,
    activation: Activation | None = None,
    swiglu_limit: float | None = None,
    accumulation: Accumulation = "fp32",
    kernel: str | None = None,
    dtype: DType | None = None,
    out: Array | None = None,
) -> Result:
    """Returns C[m, n] = activation(alpha * A[m, k] @ B[n, k].T + beta * C + bias).

    An array A is used as it is, unless `quantize` names a format for it, with `rule` and `hadamard`
    as in the function of that name. C is `out`, or else a new array in A's library, of `dtype` or
    A's type; for a Matrix A that is float32. `beta` needs `out`.

    A SwiGLU takes gates and ups from the even and odd rows of B, so C has n / 2 columns, and
    `swiglu_limit` clamps both. `accumulation="fast"` admits kernels that sum in fewer bits, and
    `kernel` forces one of those that `gemm_kernels` lists.
    """
    return _core.multiply(
        a, b, None, False, quantize, rule, hadamard, alpha, beta, bias, activation, swiglu_limit,
        accumulation, kernel, dtype, out, False,
    )  # fmt: skip


def grouped_gemm(
    a: Array | Matrix,
    b: Matrix | Transposed,
    offsets: Array,
    *,
    quantize: Format | None = None,
    rule: Rule | None = None,
    hadamard: int = 0,
    alpha: float = 1.0,
    beta: float = 0.0,
    bias: Array | None = None,
    activation: Activation | None = None,
    swiglu_limit: float | None = None,
    accumulation: Accumulation = "fp32",
    kernel: str | None = None,
    dtype: DType | None = None,
    out: Array | None = None,
) -> Result:
    """A `gemm` for each of E groups, in one call.

    Group g has rows offsets[g] to offsets[g + 1] of A and C, and the g-th of E equal parts of the
    rows of B and of the bias. Only the device reads the E + 1 offsets. Rows in no group are left as
    they are in `out`, and are zeros in a new array.
    """
    return _core.multiply(
        a, b, offsets, True, quantize, rule, hadamard, alpha, beta, bias, activation, swiglu_limit,
        accumulation, kernel, dtype, out, False,
    )  # fmt: skip


def gemm_kernels(
    a: Array | Matrix,
    b: Matrix | Transposed,
    offsets: Array | None = None,
    *,
    quantize: Format | None = None,
    rule: Rule | None = None,
    hadamard: int = 0,
    alpha: float = 1.0,
    beta: float = 0.0,
    bias: Array | None = None,
    activation: Activation | None = None,
    swiglu_limit: float | None = None,
    accumulation: Accumulation = "fp32",
    dtype: DType | None = None,
    out: Array | None = None,
) -> list[str]:
    """The kernels that can run this call to `gemm`, or to `grouped_gemm`, the chosen one first."""
    names: list[str] = _core.multiply(
        a, b, offsets, offsets is not None, quantize, rule, hadamard, alpha, beta, bias, activation,
        swiglu_limit, accumulation, None, dtype, out, True,
    )  # fmt: skip
    return names


def expert_layer(
    x: Array,
    experts: Array,
    weights: Array,
    up: Matrix,
    down: Matrix,
    *,
    quantize: Format | None = None,
    rule: Rule | None = None,
    hadamard: int = 0,
    up_bias: Array | None = None,
    down_bias: Array | None = None,
    activation: Activation | None = None,
    swiglu_limit: float | None = None,
    accumulation: Accumulation = "fp32",
    dtype: DType | None = None,
    out: Array | None = None,
) -> Result:
    """Returns y[t] = the sum over c of weights[t, c] * down_e @ activation(up_e @ x[t]).

    e is experts[t, c], which only the device reads; a choice outside 0 to E - 1 is dropped. `up`,
    `down` and their biases are stacked as for `grouped_gemm`. y is as wide as x unless it is `out`,
    and E is the rows of `down` over that width. The hidden values have x's type, and are quantised
    as x is. The options are those of `gemm`.
    """
    return _core.expert_layer(
        x, experts, weights, up, down, quantize, rule, hadamard, up_bias, down_bias, activation,
        swiglu_limit, accumulation, dtype, out,
    )  # fmt: skip
