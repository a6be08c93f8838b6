"""Times what Python adds to a call: overhead.py [numpy|cpu|cuda]..., where two are torch's devices.

A product of no rows takes every step of the binding and the library's checks, and runs no kernel,
so its time bounds what the binding adds. A result's allocation is timed on a small real product.
"""

import statistics
import sys
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import mxkernels as mx

CALLS = 500  # few enough that a GPU's queue never fills
ROUNDS = 41


def time_library(name: str) -> None:
    def ones(*shape: int) -> Any:
        if name == "numpy":
            return np.ones(shape, np.float32)
        import torch

        return torch.ones(shape, dtype=torch.bfloat16, device=name)

    b = mx.pack(mx.quantize(ones(32, 32)))
    a, c, no_a, no_c, bias = ones(1, 32), ones(1, 32), ones(0, 32), ones(0, 32), ones(32)
    calls: dict[str, Callable[[], object]] = {
        "empty": lambda: mx.gemm(no_a, b, quantize="mxfp4", out=no_c),
        "empty, with a bias": lambda: mx.gemm(no_a, b, quantize="mxfp4", bias=bias, out=no_c),
        "small": lambda: mx.gemm(a, b, quantize="mxfp4", out=c),
        "small, allocating": lambda: mx.gemm(a, b, quantize="mxfp4"),
        "allocation alone": (
            (lambda: np.empty((1, 32), np.float32))
            if name == "numpy"
            else lambda: a.new_empty(1, 32)
        ),
    }
    times: dict[str, list[float]] = {key: [] for key in calls}
    for _ in range(ROUNDS):
        for key, call in calls.items():
            times[key].append(timeit.timeit(call, number=CALLS) / CALLS * 1e6)
            if c[0, 0] != (32 if times["small"] else 1):  # which also waits for a GPU
                sys.exit(f"error: {key} left {c[0, 0]} in C")
    print(name, *(f"{key}: {statistics.median(times[key]):.2f} us" for key in calls), sep="; ")


if __name__ == "__main__":
    for library in sys.argv[1:] or ["numpy"]:
        time_library(library)
