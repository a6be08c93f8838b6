#!/usr/bin/env python3
"""Draws mxk-perplexity's results as SVG: quality against the bits of a product's two operands.

Usage: scripts/plot_quality.py RESULTS.json... > PLOT.svg
"""

import json
import sys
from pathlib import Path

import matplotlib.pyplot as plt

COLOURS = ["#d55e00", "#0072b2", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"]


def main(paths: list[Path]) -> None:
    runs = [json.loads(path.read_text())["scores"] for path in paths]
    original, scores = runs[0][0], [score for run in runs for score in run[1:]]
    # A line for each set of weights, through the formats of its activations.
    lines: dict[str, list[tuple[float, float]]] = {}
    for score in scores:
        name = ",".join(word for word in score["name"].split(",") if not word.startswith("a="))
        label = f"{name}: {score['weight_bits']:g} bits a weight"
        lines.setdefault(label, []).append((score["activation_bits"], score["ratio"]))

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "quality"})
    figure, axes = plt.subplots(figsize=(7.6, 4.6), layout="constrained")
    axes.set_prop_cycle(color=COLOURS)
    for label, points in lines.items():
        axes.plot(*zip(*sorted(points), strict=True), marker="o", label=label)
    axes.axhline(1, color="grey", linewidth=1)
    bits = sorted({x for points in lines.values() for x, _ in points})
    axes.set_xscale("log")
    axes.set_yscale("log")
    axes.minorticks_off()
    top = max(y for points in lines.values() for _, y in points)
    ratios = [y for y in (1, 1.1, 1.2, 1.5, 2, 2.5, 5, 10, 100) if y <= top]
    axes.set_yticks(ratios, [f"{y:g}" for y in ratios])
    axes.set_xticks(bits, [f"{x:g}" for x in bits])
    axes.set_xlabel("Bits an activation")
    axes.set_ylabel(f"Perplexity over the original's {original['perplexity']:.1f}")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(sys.stdout.buffer, format="svg", metadata={"Date": None})


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    main([Path(name) for name in sys.argv[1:]])
