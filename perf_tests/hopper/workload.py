"""Products on PyTorch's tensors, and their times in CUDA graphs."""

import itertools
import statistics
from collections.abc import Callable
from ctypes import byref, c_int64, c_void_p
from typing import Any

import torch
from calls import Call, Options, Tiling, call_for, library, require


def start_gpu() -> None:
    """Makes new tensors the GPU's, and leaves the default stream, which cannot be captured."""
    torch.set_default_device("cuda")
    torch.cuda.set_stream(torch.cuda.Stream())
    torch.manual_seed(1)


def quantize(values: torch.Tensor, is_native: bool) -> tuple[torch.Tensor, torch.Tensor]:
    """MXFP4 elements and scales, for rows in multiples of 16 and columns in multiples of 32."""
    rows, cols = values.shape
    blocks = -(-cols // 128) * 4 if is_native else cols // 32
    planes = [torch.zeros(rows, blocks * size, dtype=torch.uint8) for size in (16, 1)]
    source, elements, scales = [c_void_p(tensor.data_ptr()) for tensor in (values, *planes)]
    stream = c_void_p(torch.cuda.current_stream().cuda_stream)
    extents = c_int64(rows), c_int64(cols)
    require(library.hopper_quantize(source, *extents, is_native, elements, scales, stream))
    return planes[0], planes[1]


def dequantize(elements: torch.Tensor, scales: torch.Tensor) -> torch.Tensor:
    """The values of row-major MXFP4, as bfloat16."""
    magnitudes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6], dtype=torch.bfloat16)
    codes = torch.stack([elements & 15, elements >> 4], -1).view(*scales.shape, 32)
    factors = torch.exp2(scales.float() - 127).bfloat16()
    return (torch.cat([magnitudes, -magnitudes])[codes.int()] * factors[..., None]).flatten(1)


def round_trip(values: torch.Tensor, a_format: str) -> torch.Tensor:
    """The values that a product multiplies, under the format's default rule."""
    if a_format == "weight_only":
        return values
    if a_format == "mxfp4":
        return dequantize(*quantize(values, is_native=False))
    blocks = values.double().unflatten(1, (-1, 32))
    scales = (blocks.abs().amax(-1, keepdim=True) / 448).log2().ceil().clamp(min=-127).exp2()
    return (
        ((blocks / scales).float().to(torch.float8_e4m3fn).double() * scales).flatten(1).bfloat16()
    )


def model_like(rows: int, cols: int) -> torch.Tensor:
    """Activations as the C++ benchmarks draw them."""
    gains = torch.exp(torch.randn(cols) / 2)
    gains[77::256] *= 30
    return (torch.randn(rows, cols) * gains).bfloat16()


def uneven_offsets(rows: int, experts: int) -> torch.Tensor:
    """Every expert gets a row, and the rest follow Zipf's law."""
    popularity = 1 / (1 + torch.randperm(experts))
    chosen = torch.multinomial(popularity, rows - experts, replacement=True)
    sizes = 1 + torch.bincount(chosen, minlength=experts)
    return torch.cat([sizes.new_zeros(1), sizes.cumsum(0)])


class Workload:
    """One shape's operands. The copies of the weights hold `l2_multiple` times the L2."""

    def __init__(self, shape: str, l2_multiple: int, is_native: bool = True) -> None:
        gpu = torch.cuda.get_device_properties()
        self.shape, self.processors = shape, gpu.multi_processor_count
        self.cold_bytes = l2_multiple * gpu.L2_cache_size
        size = call_for(shape, Options(), self.processors)
        b_rows = size.n * max(size.groups, 1)
        self.a = model_like(size.m, size.k)
        self.b = torch.randn(b_rows, size.k, dtype=torch.bfloat16)
        self.c = torch.empty(size.m, size.n, dtype=torch.bfloat16)
        self.bias = torch.randn(b_rows, dtype=torch.bfloat16)
        self.offsets = uneven_offsets(size.m, size.groups) if size.groups else None
        bounds = [0, size.m] if self.offsets is None else self.offsets.tolist()
        self.group_rows = [slice(*pair) for pair in itertools.pairwise(bounds)]
        self.workspace = torch.empty(64 << 20, dtype=torch.uint8)
        self.copies = self.copies_of(self.b.numel() * 17 // 32)
        self.pack(is_native)

    def pack(self, is_native: bool = True) -> None:
        self.elements, self.scales = [
            plane.repeat(self.copies, 1, 1) for plane in quantize(self.b, is_native)
        ]

    def fill_a(self, values: torch.Tensor) -> None:
        rows, cols = self.a.shape
        repeats = -(-rows // values.shape[0]), -(-cols // values.shape[1])
        self.a.copy_(values.repeat(repeats)[:rows, :cols])

    def multiply(self, a: torch.Tensor, b: torch.Tensor, c: torch.Tensor) -> torch.Tensor:
        """PyTorch's product, with one call for each expert."""
        for rows, weights in zip(self.group_rows, b.chunk(len(self.group_rows)), strict=True):
            torch.mm(a[rows], weights.T, out=c[rows])
        return c

    def error(self, a_format: str) -> float:
        """The norm of C's difference from the product in floats, over the norm of that."""
        a, b = round_trip(self.a, a_format), round_trip(self.b, "mxfp4")
        expected = self.multiply(a.float(), b.float(), self.c.float())
        return float((self.c.float() - expected).norm() / expected.norm())

    def copies_of(self, size: int) -> int:
        return int(-(-self.cold_bytes // size))

    def call(self, options: Options) -> Call:
        call = call_for(self.shape, options, self.processors)
        for name in ("a", "elements", "scales", "c", "workspace"):
            setattr(call, name, getattr(self, name).data_ptr())
        call.bias = None if options.activation == "none" else self.bias.data_ptr()
        call.offsets = None if self.offsets is None else self.offsets.data_ptr()
        call.stream = torch.cuda.current_stream().cuda_stream
        return call

    def launch(self, call: Call, tiling: Tiling, calls: int = 1) -> None:
        blocks = c_int64(self.scales[0].numel())
        require(library.hopper_launch(byref(call), byref(tiling), calls, self.copies, blocks))

    def graph(self, call: Call, tiling: Tiling, min_calls: int = 8) -> "Graph":
        return Graph(lambda calls: self.launch(call, tiling, calls), self.copies, min_calls)


class Graph:
    """Back-to-back calls, in whole rounds of the copies. `enqueue` makes so many of them."""

    def __init__(self, enqueue: Callable[[int], None], copies: int, min_calls: int = 8) -> None:
        self.enqueue = enqueue  # which owns the memory
        self.calls = -(-min_calls // copies) * copies
        enqueue(1)
        self.graph: Any = torch.cuda.CUDAGraph()
        self.graph.capture_begin()
        try:
            enqueue(self.calls)
        finally:
            self.graph.capture_end()

    def microseconds(self) -> float:
        """The time of one call. An untimed replay hides the host's time to launch the second."""
        event: Any = torch.cuda.Event
        start, stop = event(enable_timing=True), event(enable_timing=True)
        self.graph.replay()
        start.record()
        self.graph.replay()
        stop.record()
        stop.synchronize()
        return float(1e3 * start.elapsed_time(stop) / self.calls)


def median_times(graphs: dict[str, Graph], replays: int = 9) -> dict[str, float]:
    """The replays take turns in a changing order, so that all meet the same clocks."""
    names = list(graphs)
    times: dict[str, list[float]] = {name: [] for name in names}
    for _ in range(replays):
        for i in torch.randperm(len(names), device="cpu").tolist():
            times[names[i]].append(graphs[names[i]].microseconds())
    return {name: statistics.median(values) for name, values in times.items()}
