import copy
import pickle
from typing import Any

import pytest
import torch

import mxkernels as mx
from mxkernels.torch import Linear
from support import sylvester


def pair(hadamard: int = 0, **options: Any) -> tuple[Linear, torch.nn.Linear]:
    """Our layer, and torch's with the same values."""
    torch.manual_seed(0)
    theirs = torch.nn.Linear(64, 24)
    ours = Linear.from_float(copy.deepcopy(theirs), hadamard=hadamard, **options)
    rotation = torch.from_numpy(sylvester(hadamard or 1, 64)).float()
    theirs.weight.data = mx.dequantize(ours.weight) @ rotation
    return ours, theirs


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16, torch.float32, torch.float64])
def test_results_are_tensors_of_the_same_type(dtype: torch.dtype) -> None:
    ones = torch.ones(3, 32, dtype=dtype)
    matrix = mx.pack(mx.quantize(ones))
    assert isinstance(matrix.elements, torch.Tensor)
    torch.testing.assert_close(mx.gemm(ones.T.contiguous().T, matrix), ones @ ones.T)
    torch.testing.assert_close(mx.dequantize(matrix, dtype), ones)


def test_wraps_torchs_own_narrow_types() -> None:
    elements = torch.full((2, 16), 0x22, dtype=torch.uint8).view(torch.float4_e2m1fn_x2)
    scales = torch.full((2, 1), 4.0).to(torch.float8_e8m0fnu)
    assert (mx.dequantize(mx.wrap(elements, scales)) == 4).all()


@pytest.mark.parametrize("hadamard", [0, 32])
@pytest.mark.parametrize("shape", [(64,), (2, 3, 64), (0, 64)])
def test_forward_and_backward_agree_with_torch(hadamard: int, shape: tuple[int, ...]) -> None:
    x, grad = torch.randn(shape, requires_grad=True), torch.randn(*shape[:-1], 24)
    results = [
        (y := layer(x), *torch.autograd.grad(y, [x, layer.get_parameter("bias")], grad))
        for layer in pair(hadamard)
    ]
    torch.testing.assert_close(results[0], results[1])


def test_first_and_second_derivatives_are_exact() -> None:
    layer = pair()[0].double()
    x = torch.randn(2, 64, dtype=torch.float64, requires_grad=True)
    assert torch.autograd.gradcheck(layer, x)
    assert torch.autograd.gradgradcheck(lambda x: layer(x).square(), x)


def test_gradients_pass_straight_through_a_quantised_input() -> None:
    ours, theirs = pair(32, quantize="mxfp4")
    x = torch.randn(3, 64, requires_grad=True)
    held = mx.hadamard(mx.dequantize(mx.quantize(x.detach(), hadamard=32)), 32)
    torch.testing.assert_close(ours(x), theirs(held))
    torch.testing.assert_close(*(torch.autograd.grad(f(x).sum(), x) for f in (ours, theirs)))


def test_the_result_may_be_changed_in_place() -> None:
    x = torch.randn(2, 3, 64, requires_grad=True)
    torch.testing.assert_close(*(torch.autograd.grad(f(x).relu_().sum(), x) for f in pair()))


def test_follows_autocast_and_casts() -> None:
    layer = pair()[0]
    with torch.autocast("cpu", torch.bfloat16):
        assert layer(torch.ones(1, 64)).dtype == torch.bfloat16
    assert layer.half().get_parameter("bias").dtype == torch.float16
    assert layer.weight.elements.dtype == torch.uint8


def test_state_is_row_major_and_survives_copies() -> None:
    layer, x = pair()[0], torch.randn(2, 64)
    state = layer.state_dict()
    assert torch.equal(state["weight"], mx.repack(layer.weight).elements)
    fresh = Linear.from_float(torch.nn.Linear(64, 24))
    fresh.load_state_dict(state)
    for other in fresh, copy.deepcopy(layer), pickle.loads(pickle.dumps(layer)):
        assert torch.equal(other(x), layer(x))


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (Linear.from_float(torch.nn.Linear(64, 24), "mxfp8"), "does not fit"),
        (Linear.from_float(torch.nn.Linear(128, 24)), "128 columns"),
        (torch.nn.Linear(64, 24), "Missing key.*weight_scale"),
    ],
)
def test_refuses_another_layers_state(other: torch.nn.Module, message: str) -> None:
    with pytest.raises(RuntimeError, match=message):
        pair()[0].load_state_dict(other.state_dict())
