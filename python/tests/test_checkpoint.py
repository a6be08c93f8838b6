from pathlib import Path

import ml_dtypes
import numpy as np
import pytest
from numpy.testing import assert_array_equal

import mxkernels as mx
from support import FORMATS, decode, gaussian


@pytest.mark.parametrize("format", FORMATS)
def test_a_matrix_in_any_layout_returns_row_major(format: mx.Format, tmp_path: Path) -> None:
    matrix = mx.quantize(gaussian(5, 60), format)
    mx.save(tmp_path / "model.safetensors", {"up.weight": mx.pack(matrix)}, {"from": "a test"})
    checkpoint = mx.Checkpoint(tmp_path)
    assert checkpoint.matrices == {"up.weight": mx.MatrixInfo(format, 1, 5, 60, 0)}
    assert checkpoint.tensors["up.weight_scale"] == mx.TensorInfo("U8", (5, 2), 0)
    assert checkpoint.metadata["from"] == "a test"
    loaded = checkpoint.load("up.weight")
    del checkpoint
    assert_array_equal(decode(loaded), decode(matrix))


def test_rotated_experts_are_stacked_for_a_caller_who_knows_the_rotation(tmp_path: Path) -> None:
    matrix, bias = mx.quantize(gaussian(6, 64), hadamard=64), gaussian(6)
    tensors = {f"experts.{e}.weight": matrix[2 * e : 2 * e + 2] for e in range(3)}
    biases = {f"experts.{e}.bias": bias[2 * e : 2 * e + 2] for e in range(3)}
    mx.save(tmp_path / "a", {**tensors, **biases}, hadamard=64)
    checkpoint = mx.Checkpoint(tmp_path / "a")
    assert checkpoint.matrices["experts.0.weight"].hadamard == 64
    with pytest.raises(RuntimeError, match="rotat"):
        checkpoint.load("experts.0.weight")
    stacked = checkpoint.load_experts("experts.*.weight", hadamard=64)
    assert_array_equal(decode(stacked), decode(matrix))
    assert_array_equal(checkpoint.load_experts("experts.*.bias"), bias)


def test_arrays_keep_their_type_and_shape(tmp_path: Path) -> None:
    arrays = {
        "strided": gaussian(2, 3, 4, dtype=np.float16).transpose(2, 0, 1),
        "scalar": np.array(2.5),
        "empty": np.zeros((0, 3), np.float32),
        "integers": np.arange(5),
        "mask": np.array([True, False]),
        "fp8": gaussian(3, dtype=ml_dtypes.float8_e4m3fn),
    }
    mx.save(tmp_path / "a", arrays)
    for name, array in arrays.items():
        assert_array_equal(mx.Checkpoint(tmp_path / "a").load(name), array, strict=True)


def test_bfloat16_loads_as_float32_unless_it_is_named(tmp_path: Path) -> None:
    values = gaussian(7, dtype=ml_dtypes.bfloat16)
    mx.save(tmp_path / "a", {"bias": values})
    checkpoint = mx.Checkpoint(tmp_path / "a")
    assert_array_equal(checkpoint.load("bias"), values.astype(np.float32), strict=True)
    assert_array_equal(checkpoint.load("bias", "bfloat16"), values, strict=True)


def test_errors_are_the_librarys(tmp_path: Path) -> None:
    path, matrix = tmp_path / "a", mx.quantize(gaussian(2, 32))
    with pytest.raises(ValueError, match="already"):
        mx.save(path, {"w.weight": matrix, "w.weight_scale": np.ones(1)})
    assert not path.exists()
    mx.save(path, {"w.weight": matrix})
    with pytest.raises(RuntimeError, match="missing.bias"):
        mx.Checkpoint(path).load("missing.bias")
    with pytest.raises(RuntimeError, match="it is quantised"):
        mx.Checkpoint(path).load("w.weight", np.float32)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(RuntimeError, match=path.name):
        mx.Checkpoint(path)
