"""The Hopper planner and launchers of calls.cpp."""

import ctypes
import os
import re
from collections.abc import Sequence
from ctypes import byref, c_bool, c_double, c_int, c_int64, c_uint8, c_void_p
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
CONSTANTS_FILE = ROOT / "src/backends/cuda/sm90_cost_constants.hpp"
CONSTANT = re.compile(r"(?<=double )(\w+) = ([\d.]+)")

BUILT = ROOT / "build/cuda/perf_tests/hopper/libhopper_calls.so"
library = ctypes.CDLL(os.environ.get("MXKERNELS_HOPPER_CALLS", str(BUILT)))
for function in (library.hopper_quantize, library.hopper_plan, library.hopper_launch):
    function.restype = c_bool

FORMATS = {"mxfp4": 0, "mxfp8": 3}
ACTIVATIONS = {"none": 0, "relu": 1, "gelu": 2, "swiglu_gpt_oss": 7}
QUANTIZED, WEIGHT_ONLY = 0, 2


class Call(ctypes.Structure):
    _fields_ = [
        *[(name, c_void_p) for name in ("a", "elements", "scales", "c", "bias", "offsets")],
        *[(name, c_void_p) for name in ("workspace", "stream")],
        *[(name, c_int64) for name in ("m", "n", "k", "groups")],
        *[(name, c_int) for name in ("processors", "hadamard")],
        *[(name, c_uint8) for name in ("kind", "format", "activation", "is_fast", "is_native")],
    ]


class Tiling(ctypes.Structure):
    _fields_ = [
        ("method", c_uint8),
        *[(name, c_int) for name in ("block_m", "warpgroup_tiles", "cta_slices", "cluster_size")],
        ("stages", c_int),
        ("residency", c_uint8),
    ]


class Options(NamedTuple):
    a_format: str = "mxfp4"  # or "weight_only"
    hadamard: int = 0
    activation: str = "none"  # with a bias
    is_fast: bool = False
    is_native: bool = True


def require(has_succeeded: bool) -> None:
    if not has_succeeded:
        raise RuntimeError("a call of calls.cpp failed")


def call_for(shape: str, options: Options, processors: int) -> Call:
    """A call without operands, which is enough to plan. A shape is MxNxK or MxNxKxEXPERTS."""
    m, n, k, groups = [*map(int, shape.split("x")), 0][:4]
    return Call(
        m=m,
        n=n,
        k=k,
        groups=groups,
        processors=processors,
        hadamard=options.hadamard,
        kind=WEIGHT_ONLY if options.a_format == "weight_only" else QUANTIZED,
        format=FORMATS.get(options.a_format, 0),
        activation=ACTIVATIONS[options.activation],
        is_fast=options.is_fast,
        is_native=options.is_native,
    )


def plan(call: Call) -> Tiling:
    tiling = Tiling()
    require(library.hopper_plan(byref(call), byref(tiling)))
    return tiling


def candidates(call: Call) -> list[Tiling]:
    tilings = (Tiling * 4096)()
    return list(tilings[: library.hopper_candidates(byref(call), tilings, len(tilings))])


def cost_constants() -> dict[str, float]:
    return {name: float(value) for name, value in CONSTANT.findall(CONSTANTS_FILE.read_text())}


def model_cycles(call: Call, tilings: Sequence[Tiling], constants: Sequence[float]) -> list[float]:
    cycles = (c_double * len(tilings))()
    values = (c_double * len(constants))(*constants)
    array = (Tiling * len(tilings))(*tilings)
    library.hopper_cycles(byref(call), array, len(tilings), values, cycles)
    return list(cycles)
