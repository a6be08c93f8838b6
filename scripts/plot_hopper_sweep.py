#!/usr/bin/env python3
"""Draws hopper_perf's sweep over M as SVG.

Usage: scripts/plot_hopper_sweep.py RESULTS.json > PLOT.svg
"""

import json
import math
import sys
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

OURS = "MXKernels"
BASELINE = "cuBLAS bf16"
DASHES = {OURS: "none", "cuBLASLt FP8": "5 4"}
COLOURS = ["#0072b2", "#d55e00", "#009e73", "#cc79a7"]
WIDTH, HEIGHT = 760, 400
LEFT, RIGHT, TOP, BOTTOM = 60, 740, 40, 350

Weights = tuple[int, int]  # N and K
Times = dict[Weights, dict[int, dict[str, float]]]  # by M, then by kernel


def read_results(path: Path) -> tuple[str, Times]:
    """The device, and the median time of each kernel's fastest setting."""
    results = json.loads(path.read_text())
    times: Times = defaultdict(lambda: defaultdict(dict))
    for entry in results["benchmarks"]:
        if entry.get("aggregate_name") != "median":
            continue
        shape, kernel = entry["run_name"].split("/")[:2]
        m, n, k = map(int, shape.split("x"))
        name = OURS if kernel.startswith("hopper") else kernel
        row = times[n, k][m]
        row[name] = min(row.get(name, math.inf), entry["real_time"])
    return results["context"]["device"], times


def speedups(by_m: dict[int, dict[str, float]], name: str) -> list[tuple[int, float]]:
    return [(m, row[BASELINE] / row[name]) for m, row in sorted(by_m.items()) if name in row]


@dataclass
class Axes:
    doublings: int  # of M, from 1
    highest: int

    def x(self, m: float) -> float:
        return round(LEFT + (RIGHT - LEFT) * math.log2(m) / self.doublings, 1)

    def y(self, ratio: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * ratio / self.highest, 1)


def text(x: float, y: float, words: object, anchor: str = "middle") -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{words}</text>'


def line(points: list[tuple[float, float]], colour: str, width: int = 1, dash: str = "none") -> str:
    path = " ".join(f"{x},{y}" for x, y in points)
    return (
        f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}"'
        f' stroke-dasharray="{dash}"/>'
    )


def draw_grid(axes: Axes) -> list[str]:
    parts = [text((LEFT + RIGHT) / 2, HEIGHT - 10, "M")]
    for m in (2**i for i in range(axes.doublings + 1)):
        parts.append(line([(axes.x(m), TOP), (axes.x(m), BOTTOM)], "#eee"))
        parts.append(text(axes.x(m), BOTTOM + 18, m))
    for ratio in (halves / 2 for halves in range(2 * axes.highest + 1)):
        colour = "#444" if ratio == 1 else "#eee"
        parts.append(line([(LEFT, axes.y(ratio)), (RIGHT, axes.y(ratio))], colour))
        parts.append(text(LEFT - 8, axes.y(ratio) + 4, f"{ratio:g}x", "end"))
    return parts


def draw(device: str, times: Times) -> str:
    curves = [
        (f"{name}, N = {n}, K = {k}", speedups(by_m, name), COLOURS[i % len(COLOURS)], dash)
        for i, ((n, k), by_m) in enumerate(sorted(times.items()))
        for name, dash in DASHES.items()
    ]
    points = [point for _, curve, _, _ in curves for point in curve]
    axes = Axes(
        doublings=max(1, math.ceil(math.log2(max(m for m, _ in points)))),
        highest=math.ceil(max(ratio for _, ratio in points)),
    )
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}"',
        ' font-family="sans-serif" font-size="13">',
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        text(WIDTH / 2, 22, f"Speed relative to {BASELINE}, {device}"),
        *draw_grid(axes),
    ]
    for i, (label, curve, colour, dash) in enumerate(curves):
        parts.append(line([(axes.x(m), axes.y(ratio)) for m, ratio in curve], colour, 2, dash))
        y = TOP + 16 + 18 * i
        parts.append(line([(RIGHT - 280, y - 4), (RIGHT - 250, y - 4)], colour, 2, dash))
        parts.append(text(RIGHT - 242, y, label, "start"))
    return "\n".join([*parts, "</svg>"])


def main() -> None:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        print(draw(*read_results(Path(sys.argv[1]))))
    except (OSError, KeyError, ValueError) as error:
        sys.exit(f"error: {sys.argv[1]} is not hopper_perf's JSON for gemm: {error!r}")


if __name__ == "__main__":
    main()
