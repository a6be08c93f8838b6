"""torch's streams and graphs. These need a GPU build, and a torch for that GPU."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pytest
import torch

import mxkernels as mx
from mxkernels.torch import Linear
from support import FORMATS, Foreign, example


def gaussian(*shape: int) -> torch.Tensor:
    return torch.randn(shape, dtype=torch.bfloat16, device="cuda")


def assert_close(actual: torch.Tensor, expected: torch.Tensor) -> None:
    """To bfloat16's precision."""
    limit = 2**-7 * expected.abs().max().item()
    torch.testing.assert_close(actual.float().cpu(), expected.float().cpu(), rtol=0, atol=limit)


def product(a: torch.Tensor, b: mx.Matrix, quantize: mx.Format | None) -> torch.Tensor:
    values = mx.dequantize(mx.quantize(a, quantize)) if quantize else a.float()
    result: torch.Tensor = values @ mx.dequantize(b).T
    return result


@pytest.mark.parametrize("format", FORMATS)
def test_the_gpu_gives_the_hosts_bytes_and_products(format: mx.Format) -> None:
    a, weights = gaussian(33, 512), gaussian(96, 512)
    b, on_host = mx.quantize(weights, format), mx.quantize(weights.cpu(), format)
    assert b.elements.is_cuda and torch.equal(b.elements.cpu(), on_host.elements)
    c = mx.gemm(a, mx.pack(b), quantize=format)
    assert c.is_cuda and c.dtype == torch.bfloat16
    assert_close(c, mx.gemm(a.cpu(), on_host, quantize=format))


@pytest.mark.parametrize("is_worker", [False, True])
def test_a_call_is_queued_on_the_current_stream_and_does_not_wait(is_worker: bool) -> None:
    values, b = gaussian(32, 512), mx.pack(mx.quantize(gaussian(256, 512)))
    a, stream = torch.zeros_like(values), torch.cuda.Stream()
    torch.cuda.synchronize()

    def queue() -> torch.Tensor:
        with torch.cuda.stream(stream):
            mx.gemm(a, b, quantize="mxfp4").clone()  # a stream's first call waits
            torch.cuda._sleep(200_000_000)
            a.copy_(values)
            c: torch.Tensor = mx.gemm(a, b, quantize="mxfp4").clone()
            assert not stream.query()
            return c

    with ThreadPoolExecutor(1) as pool:
        c = pool.submit(queue).result() if is_worker else queue()
    stream.synchronize()
    assert_close(c, product(values, b, "mxfp4"))


@pytest.mark.parametrize("quantize", [None, "mxfp4", "mxfp8"])
@pytest.mark.parametrize("rows", [4, 512])
@pytest.mark.parametrize("is_stream_new", [True, False])
def test_a_graph_follows_its_input(
    quantize: mx.Format | None, rows: int, is_stream_new: bool
) -> None:
    a, b = gaussian(rows, 1024), mx.pack(mx.quantize(gaussian(1024, 1024)))
    stream = None if is_stream_new else torch.cuda.Stream()  # None is torch's stream for captures
    with torch.cuda.stream(stream):
        torch.cuda.synchronize()
        mx.gemm(a, b, quantize=quantize)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, stream=stream):
        with pytest.raises(ValueError, match="same number of columns"):
            mx.gemm(a[:, :32], b)  # which must leave the capture whole
        hidden = mx.gemm(2 * a, b, quantize=quantize)
        c = -mx.gemm(hidden, b, quantize=quantize)
    for _ in range(2):
        a.normal_()
        graph.replay()
        assert_close(hidden, product(2 * a, b, quantize))
        assert_close(c, -product(hidden, b, quantize))


def test_a_graph_follows_the_choice_of_experts() -> None:
    x, weights = gaussian(16, 256), gaussian(16, 2)
    experts = torch.zeros(16, 2, dtype=torch.int64, device="cuda")
    up, down = (mx.pack(mx.quantize(gaussian(4 * 256, k) / 16)) for k in (256, 128))
    mx.expert_layer(x, experts, weights, up, down, activation="swiglu")
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        y = mx.expert_layer(x, experts, weights, up, down, activation="swiglu")
    experts.random_(4)
    graph.replay()
    on_host: list[Any] = [
        x.cpu(),
        experts.cpu(),
        weights.cpu(),
        *(m.moved(torch.Tensor.cpu) for m in (up, down)),
    ]
    assert_close(y, mx.expert_layer(*on_host, activation="swiglu"))


@pytest.mark.parametrize("own_streams", [True, False])
def test_threads_call_at_once(own_streams: bool) -> None:
    b = mx.pack(mx.quantize(gaussian(512, 2048)))
    inputs = [gaussian(512, 2048) for _ in range(4)]
    expected = [mx.gemm(a, b, quantize="mxfp8") for a in inputs]
    torch.cuda.synchronize()

    def repeats(a: torch.Tensor, c: torch.Tensor) -> bool:
        with torch.cuda.stream(torch.cuda.Stream() if own_streams else None):
            results = [mx.gemm(a, b, quantize="mxfp8") for _ in range(50)]
            return all(torch.equal(result, c) for result in results)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(repeats, inputs, expected))


def test_a_linear_moves_to_the_gpu_and_has_the_same_gradient() -> None:
    layer = Linear.from_float(torch.nn.Linear(256, 64, dtype=torch.bfloat16), hadamard=32)
    values, results = gaussian(8, 256), []
    for device in "cpu", "cuda":
        x = values.to(device).detach().requires_grad_()
        y = layer.to(device)(x)
        results.append((y, *torch.autograd.grad(y.sum(), x)))
    for on_host, on_gpu in zip(*results, strict=True):
        assert on_gpu.is_cuda
        assert_close(on_gpu, on_host)


def test_fast_accumulation_reaches_the_kernels() -> None:
    a, b = gaussian(2048, 2048), mx.pack(mx.quantize(gaussian(2048, 2048)))
    options: dict[str, Any] = {"quantize": "mxfp8", "accumulation": "fast"}
    fast = mx.gemm_kernels(a, b, **options)[0]
    if fast in mx.gemm_kernels(a, b, quantize="mxfp8"):
        pytest.skip("this GPU has no kernel that sums in fewer bits")
    c = mx.gemm(a, b, kernel=fast, **options)
    assert torch.equal(Linear(b, **options)(a), c)
    assert not torch.equal(mx.gemm(a, b, quantize="mxfp8"), c)
    assert_close(c, product(a, b, "mxfp8"))


def test_the_first_call_may_come_from_a_thread_that_then_ends() -> None:
    program = """
import threading, torch, mxkernels as mx
a = torch.ones(32, 32, device="cuda")
worker = threading.Thread(target=mx.quantize, args=[a])
worker.start(), worker.join()
with torch.cuda.stream(torch.cuda.Stream()):
    print(*(mx.gemm(x, mx.quantize(x))[0, 0].item() for x in (a, a.cpu())))
"""
    result = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (result.returncode, result.stdout, result.stderr) == (0, "32.0 32.0\n", "")


def test_the_drop_in_for_aiter() -> None:
    a, b = gaussian(32, 512), mx.quantize(gaussian(256, 512), layout="aiter")
    names: dict[str, Any] = {}
    exec(example("aiter.md", "def gemm_a16wfp4"), names)
    shuffled = b.elements.view(torch.float4_e2m1fn_x2), b.scales.view(torch.float8_e8m0fnu)
    assert_close(names["gemm_a16wfp4"](a, *shuffled), product(a, b, "mxfp4"))


def test_a_library_that_names_no_stream_gets_finished_results() -> None:
    a, b = gaussian(32, 512), mx.quantize(gaussian(256, 512))
    assert_close(torch.from_dlpack(mx.gemm(Foreign(a), b)), product(a, b, None))


def test_operands_on_two_devices_are_refused() -> None:
    with pytest.raises(ValueError, match=f"B is on cpu, but A is on {mx.backend}:0"):
        mx.gemm(gaussian(1, 32), mx.quantize(torch.ones(1, 32)))
