"""Times the likeliest tilings of many products, for fit.py."""

import argparse
import json
import math
import random
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import calls
from calls import Options, Tiling
from workload import Workload, median_times, start_gpu

OTHER_OPERANDS = [
    Options(a_format="weight_only"),
    Options(a_format="mxfp8", is_fast=True),
    Options(hadamard=32),
    Options(hadamard=128),
    Options(is_native=False),
]


def shapes(count: int) -> Iterator[str]:
    """Spread evenly over the logarithms, with small products twice as dense as large ones."""
    draw = random.Random(1)

    def extent(low: int, high: int, multiple: int) -> int:
        return multiple * round(low * math.pow(high / low, draw.random()) / multiple)

    for i in range(count):
        if i % 10 == 9:
            experts = draw.choice([8, 32])
            rows = experts * extent(2, 256, 1)
            yield f"{rows}x{extent(1024, 6144, 64)}x{extent(1024, 4096, 64)}x{experts}"
        elif i % 3 == 2:
            yield f"{extent(32, 4096, 8)}x{extent(3072, 16384, 256)}x{extent(2048, 12288, 256)}"
        else:
            yield f"{extent(2, 400, 1)}x{extent(1536, 8192, 64)}x{extent(384, 8192, 128)}"


def likeliest(call: calls.Call, count: int) -> list[Tiling]:
    """Of each method, unless the model holds them to be far behind."""
    tilings = calls.candidates(call)
    cycles = calls.model_cycles(call, tilings, list(calls.cost_constants().values()))
    limit = 1.6 * min(cycles)
    ranked = [tilings[i] for i in sorted(range(len(cycles)), key=cycles.__getitem__)]
    close = ranked[: sum(value < limit for value in cycles)]
    methods = sorted({tiling.method for tiling in close})
    return [t for method in methods for t in [t for t in close if t.method == method][:count]]


def measure(shape: str, options: Options, count: int) -> dict[str, Any]:
    work = Workload(shape, l2_multiple=3, is_native=options.is_native)
    call = work.call(options)
    tilings = likeliest(call, count)
    graphs = {str(i): work.graph(call, tiling, min_calls=4) for i, tiling in enumerate(tilings)}
    return {
        "shape": shape,
        "options": options,
        "processors": work.processors,
        "tilings": [[getattr(t, field[0]) for field in Tiling._fields_] for t in tilings],
        "microseconds": list(median_times(graphs, replays=3).values()),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="gets a line of JSON for each product")
    parser.add_argument("--shapes", type=int, default=90)
    parser.add_argument("--tilings", type=int, default=16, help="of each kernel")
    arguments = parser.parse_args()
    start_gpu()
    with arguments.output.open("w") as output:
        for i, shape in enumerate(shapes(arguments.shapes)):
            for options in (Options(is_fast=True), OTHER_OPERANDS[i % len(OTHER_OPERANDS)]):
                record = measure(shape, options, arguments.tilings)
                print(json.dumps(record), file=output, flush=True)


if __name__ == "__main__":
    main()
