"""Fits the cost model to sweep.py's times, and rewrites sm90_cost_constants.hpp. Needs no GPU."""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path

import calls
import numpy as np
from numpy.typing import NDArray
from scipy.optimize import least_squares

Vector = NDArray[np.float64]

CYCLES_PER_MICROSECOND = 1755
# A product's common error changes no choice, so it counts for less than its tilings' own.
COMMON_ERROR_WEIGHT = 0.3
# Holds the constants that the times say little about near their old values.
INERTIA = 0.05


class Product:
    def __init__(self, line: str) -> None:
        record = json.loads(line)
        options = calls.Options(*record["options"])
        self.call = calls.call_for(record["shape"], options, record["processors"])
        self.tilings = [calls.Tiling(*fields) for fields in record["tilings"]]
        self.cycles: Vector = CYCLES_PER_MICROSECOND * np.array(record["microseconds"])

    def modelled(self, constants: Vector) -> Vector:
        return np.array(calls.model_cycles(self.call, self.tilings, constants.tolist()))

    def errors(self, constants: Vector) -> Vector:
        """The tilings that come close to the best count most."""
        errors = np.log(self.modelled(constants) / self.cycles)
        weights = (self.cycles.min() / self.cycles) ** 3
        common = np.average(errors, weights=weights)
        return np.asarray(weights * (errors - (1 - COMMON_ERROR_WEIGHT) * common))

    def loss(self, constants: Vector) -> float:
        """How much longer the model's choice takes than the best tiling."""
        return float(self.cycles[self.modelled(constants).argmin()] / self.cycles.min() - 1)


def fit(products: Sequence[Product], start: Vector) -> Vector:
    def residuals(change: Vector) -> Vector:
        constants = start * np.exp(change)
        return np.concatenate([INERTIA * change, *(p.errors(constants) for p in products)])

    best = least_squares(residuals, np.zeros_like(start), loss="soft_l1", f_scale=0.03, ftol=1e-4)
    return np.asarray(start * np.exp(best.x))


def report(title: str, products: Sequence[Product], constants: Vector) -> None:
    losses = [product.loss(constants) for product in products]
    print(f"{title}: a choice loses {np.mean(losses):.1%} on average, at most {max(losses):.0%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("times", type=Path, help="from sweep.py")
    parser.add_argument("--dry-run", action="store_true", help="leaves the header alone")
    arguments = parser.parse_args()
    products = [Product(line) for line in arguments.times.read_text().splitlines()]
    old = calls.cost_constants()
    start = np.array(list(old.values()))
    report("Before", products, start)
    half = len(products) // 2
    report("On the half that a fit did not see", products[half:], fit(products[:half], start))
    fitted = fit(products, start)
    report("After", products, fitted)
    if not arguments.dry_run:
        new = {name: float(f"{value:.3g}") for name, value in zip(old, fitted, strict=True)}
        text = calls.CONSTANTS_FILE.read_text()
        text = calls.CONSTANT.sub(lambda found: f"{found[1]} = {new[found[1]]:g}", text)
        calls.CONSTANTS_FILE.write_text(text)


if __name__ == "__main__":
    main()
