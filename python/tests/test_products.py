import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mxkernels as mx
from support import DTYPES, FORMATS, Foreign, assert_close, decode, example, gaussian

A = gaussian(5, 128)
B = mx.quantize(gaussian(48, 128) / 4)
PRODUCT = A @ decode(B).T


def sigmoid(x: Any) -> Any:
    return 1 / (1 + np.exp(-x))


@pytest.mark.parametrize("a_format", FORMATS)
@pytest.mark.parametrize("b_format", FORMATS)
def test_every_pair_of_formats(a_format: mx.Format, b_format: mx.Format) -> None:
    a, b = mx.quantize(A, a_format), mx.quantize(gaussian(48, 128), b_format)
    expected = decode(a) @ decode(b).T
    assert_close(mx.gemm(A, mx.pack(b), quantize=a_format), expected)
    assert_close(mx.gemm(a, b), expected)


@pytest.mark.parametrize("dtype", DTYPES)
def test_weight_only_keeps_the_type_of_a(dtype: Any) -> None:
    a = np.arange(-64, 64).reshape(1, 128).astype(dtype)  # so that every sum is exact
    c = mx.gemm(a, B)
    assert c.dtype == dtype
    assert_array_equal(c, (a.astype(float) @ decode(B).T).astype(dtype))
    for name in dtype, np.dtype(dtype), np.dtype(dtype).name:
        assert mx.gemm(A, B, dtype=name).dtype == dtype


def test_rule_and_rotation_of_a() -> None:
    a = mx.quantize(A, "mxfp6", rule="floor", hadamard=64)
    c = mx.gemm(A, B, quantize="mxfp6", rule="floor", hadamard=64)
    assert_close(c, decode(a) @ decode(B).T)


def test_alpha_beta_and_a_strided_bias() -> None:
    old, bias = gaussian(5, 48), gaussian(96, dtype=np.float16)[::2]
    out = np.asfortranarray(old)
    assert mx.gemm(A, B, alpha=2, beta=-0.5, bias=bias, out=out) is out
    assert_close(out, 2 * PRODUCT - 0.5 * old + bias)


@pytest.mark.parametrize(
    ("activation", "limit", "function"),
    [
        ("none", None, lambda x: x),
        ("relu", None, lambda x: np.maximum(x, 0)),
        ("gelu", None, lambda x: x * (1 + np.vectorize(math.erf)(x / 2**0.5)) / 2),
        ("silu", None, lambda x: x * sigmoid(x)),
        ("tanh", None, np.tanh),
        ("sigmoid", None, sigmoid),
        ("swiglu", None, lambda x: x[:, ::2] * sigmoid(x[:, ::2]) * x[:, 1::2]),
        (
            "swiglu",
            2,
            lambda x: (g := x[:, ::2].clip(None, 2)) * sigmoid(g) * x[:, 1::2].clip(-2, 2),
        ),
        ("swiglu_gpt_oss", 0, lambda x: x[:, ::2] * sigmoid(1.702 * x[:, ::2]) * (x[:, 1::2] + 1)),
    ],
)
def test_activations(
    activation: mx.Activation, limit: float | None, function: Callable[[Any], Any]
) -> None:
    c = mx.gemm(A, B, activation=activation, swiglu_limit=limit)
    assert_close(c, function(PRODUCT), tolerance=1e-5)


def test_transposed_is_the_gradient() -> None:
    grad, bias = gaussian(5, 48), gaussian(128)
    assert_close(mx.gemm(grad, mx.transposed(mx.pack(B)), bias=bias), grad @ decode(B) + bias)


@pytest.mark.parametrize("integer", [np.int32, np.int64])
def test_groups(integer: Any) -> None:
    offsets, bias = np.array([1, 3, 3, 4], integer), gaussian(48)
    expected = np.zeros((5, 16))
    expected[1:3], expected[3] = (PRODUCT + bias)[1:3, :16], (PRODUCT + bias)[3, 32:]
    assert_close(mx.grouped_gemm(A, B, offsets, bias=bias), expected)
    expected[[0, 4]] = 7
    assert_close(mx.grouped_gemm(A, B, offsets, bias=bias, out=np.full((5, 16), 7.0)), expected)


@pytest.mark.parametrize(
    "option",
    [
        {"quantize": "mxfp6"},
        {"quantize": "mxfp6", "rule": "floor"},
        {"quantize": "mxfp6", "hadamard": 64},
        {"alpha": 3},
        {"activation": "swiglu", "swiglu_limit": 1},
        {"dtype": np.float16},
    ],
)
def test_one_group_takes_gemms_options(option: dict[str, Any]) -> None:
    c = mx.grouped_gemm(A, B, np.array([0, 5]), kernel="reference", **option)
    assert_array_equal(c, mx.gemm(A, B, kernel="reference", **option), strict=True)


def test_transposed_groups() -> None:
    grad = gaussian(5, 24)
    expected = np.vstack([grad[:2] @ decode(B)[:24], grad[2:] @ decode(B)[24:]])
    assert_close(mx.grouped_gemm(grad, mx.transposed(B), np.array([0, 2, 5])), expected)


@pytest.mark.parametrize("how", [{}, {"quantize": "mxfp6", "rule": "floor", "hadamard": 32}])
def test_expert_layer(how: dict[str, Any]) -> None:
    up, down = mx.quantize(gaussian(3 * 64, 128) / 8), mx.quantize(gaussian(3 * 128, 32))
    up_bias, down_bias = gaussian(3 * 64), gaussian(3 * 128)
    experts = np.array([[0, 1, 2, -1, 2], [2, 0, 3, 1, 2]]).T  # -1 and 3 are dropped
    weights = gaussian(5, 2)
    options: dict[str, Any] = how | {"activation": "swiglu", "swiglu_limit": 1.5}
    expected = np.zeros((5, 128))
    for (t, c), e in np.ndenumerate(experts):
        if 0 <= e < 3:
            first, second = slice(64 * e, 64 * e + 64), slice(128 * e, 128 * e + 128)
            hidden = mx.gemm(A[t : t + 1], up[first], bias=up_bias[first], **options)
            y = mx.gemm(hidden, down[second], bias=down_bias[second], **how)
            expected[t] += weights[t, c] * y[0]
    result = mx.expert_layer(
        A, experts, weights, up, down, up_bias=up_bias, down_bias=down_bias, **options
    )
    assert_close(result, expected, tolerance=1e-5)


def test_every_listed_kernel_can_be_forced() -> None:
    names = mx.gemm_kernels(A, B)
    assert {"portable", "reference"} <= set(names)
    assert set(names) <= set(mx.gemm_kernels(A, B, accumulation="fast"))
    for name in names:
        assert_close(mx.gemm(A, B, kernel=name), PRODUCT)
    assert "portable" in mx.gemm_kernels(A, B, np.array([0, 2, 5]))


def test_libraries_can_be_mixed() -> None:
    assert_close(np.from_dlpack(mx.gemm(Foreign(A), B, bias=np.ones(48))), PRODUCT + 1)


def test_the_manuals_first_example() -> None:
    names: dict[str, Any] = {}
    exec(example("python.md", "default_rng"), names)
    exact = names["a"] @ names["weights"].T
    assert np.linalg.norm(names["c"] - exact) < 0.13 * np.linalg.norm(exact)
