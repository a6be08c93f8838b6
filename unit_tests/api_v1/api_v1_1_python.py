"""A program written against release 1.1, which uses every public name of mxkernels.

It must pass, and type-check, with every later release. Never edit it: give new names a new file.
"""

import pickle
import tempfile
from pathlib import Path

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import mxkernels as mx

assert tuple(map(int, mx.__version__.split("."))) >= (1, 1, 0)
assert mx.backend in ("host", "cuda", "hip")

# Every format holds these values, so each product below is exact.
values = np.resize(np.array([0, 1, -2, 4, 1, -1, 2], np.float32), (64, 64))
a = values[:4]
product = a @ values.T

formats: list[mx.Format] = ["mxfp4", "mxfp6", "mxfp6_e3m2", "mxfp8", "mxfp8_e5m2", "mxint8"]
rules: list[mx.Rule] = ["even", "floor", "ratio_ceil", "ceil"]
for format in formats:
    for rule in rules:
        matrix: mx.Matrix = mx.quantize(values, format=format, rule=rule, hadamard=0)
        assert (matrix.shape, matrix.format) == ((64, 64), format)
        assert_array_equal(mx.dequantize(matrix), values, strict=True)
        assert_array_equal(mx.gemm(a, mx.pack(matrix), quantize=format, rule=rule), product)

w = mx.quantize(values)
assert (w.format, w.layout) == ("mxfp4", ("row_major", "row_major"))
layouts: list[mx.Layout] = ["row_major", "aiter", "native", ("row_major", "aiter")]
for layout in layouts:
    other = mx.quantize(-values, "mxfp4", "even", 0, layout=layout)
    assert mx.repack(w, out=other) is other
    assert_array_equal(mx.repack(other).elements, w.elements)
    assert_array_equal(mx.repack(w, layout=layout).scales, other.scales)
shuffled = mx.repack(w, "aiter")
wrapped = mx.wrap(
    shuffled.elements, shuffled.scales, format="mxfp4", layout="aiter", rows=64, cols=64
)
assert_array_equal(mx.dequantize(wrapped, dtype=np.float64), values.astype(float), strict=True)
assert_array_equal(mx.dequantize(w[:4, 32:], out=np.empty((4, 32))), a[:, 32:])
assert_array_equal(mx.dequantize(w.moved(np.copy)), values)
assert_array_equal(mx.dequantize(pickle.loads(pickle.dumps(w))), values)

rotated = mx.quantize(values, hadamard=64, out=mx.quantize(values, "mxint8"))
turned = mx.hadamard(a, size=64, dtype="float64")
assert_array_equal(mx.hadamard(turned, 64, out=np.empty((4, 64))), a)
assert_allclose(mx.gemm(turned, rotated), product, atol=4)
assert_allclose(mx.gemm(a, rotated, quantize="mxint8", hadamard=64), product, atol=8)

bias = np.arange(64.0)
accumulations: list[mx.Accumulation] = ["fp32", "fast"]
for accumulation in accumulations:
    kernel = mx.gemm_kernels(a, w, accumulation=accumulation)[0]
    c = np.ones((4, 64))
    mx.gemm(a, w, alpha=2, beta=3, bias=bias, accumulation=accumulation, kernel=kernel, out=c)
    assert_array_equal(c, 2 * product + 3 + bias)
assert_array_equal(mx.gemm(w[:4], w, dtype=np.float16), product.astype(np.float16), strict=True)
assert_array_equal(mx.gemm(a, mx.transposed(w)), a @ values)

widths: dict[mx.Activation, int] = {
    "none": 64,
    "relu": 64,
    "gelu": 64,
    "silu": 64,
    "tanh": 64,
    "sigmoid": 64,
    "swiglu": 32,
    "swiglu_gpt_oss": 32,
}
for activation, width in widths.items():
    assert mx.gemm(a, w, activation=activation).shape == (4, width)
gated = mx.interleave(w[:32], w[32:], layout="native")
gate, up = product[:, :32].clip(-80, 2), product[:, 32:].clip(-2, 2)
c = mx.gemm(a, gated, activation="swiglu", swiglu_limit=2)
assert_allclose(c, gate / (1 + np.exp(-gate)) * up, atol=1e-5)

offsets = np.array([0, 1, 4])
c = mx.grouped_gemm(a, w, offsets, quantize="mxfp4", bias=bias, activation="relu")
assert_array_equal(c, np.vstack([(product + bias)[:1, :32], (product + bias)[1:, 32:]]).clip(0))
assert mx.gemm_kernels(a, w, offsets)

y = mx.expert_layer(
    a,
    np.array([[0, -1]] * 4),
    np.full((4, 2), 0.5),
    w,
    w,
    quantize=None,
    rule=None,
    hadamard=0,
    up_bias=bias,
    down_bias=bias,
    activation="relu",
    swiglu_limit=None,
    accumulation="fp32",
    dtype=np.float64,
    out=None,
)
assert_array_equal(y, ((product + bias).clip(0) @ values.T + bias) / 2)

with tempfile.TemporaryDirectory() as folder:
    experts = {f"experts.{e}.weight": rotated[32 * e : 32 * e + 32] for e in range(2)}
    mx.save(Path(folder, "model.safetensors"), {**experts, "bias": bias}, {"a": "b"}, hadamard=64)
    checkpoint = mx.Checkpoint(folder)
    assert checkpoint.metadata["a"] == "b" and not checkpoint.refusals
    info: mx.MatrixInfo = checkpoint.matrices["experts.1.weight"]
    assert (info.format, info.groups, info.rows, info.cols) == ("mxint8", 1, 32, 64)
    tensor: mx.TensorInfo = checkpoint.tensors["bias"]
    assert (tensor.dtype, tensor.shape, tensor.hadamard) == ("F64", (64,), 0)
    assert_array_equal(checkpoint.load("bias", dtype="float32"), bias)
    assert checkpoint.load("experts.1.weight", hadamard=info.hadamard).shape == (32, 64)
    stacked = checkpoint.load_experts("experts.*.weight", hadamard=64)
    assert_array_equal(stacked.elements, rotated.elements)

try:
    mx.gemm(a[:, :32], w)
except ValueError:
    print("holds")
