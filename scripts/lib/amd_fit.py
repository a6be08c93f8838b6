"""Fits the AMD backend's cost model to measured times. scripts/amd-fit runs it."""

import argparse
import csv
import json
import math
import re
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

ROOT = Path(__file__).resolve().parents[2]
TABLE_GPU, TABLE_COMPUTE_UNITS = "gfx950", 256  # a table holds times of an MI355X

Floats = NDArray[np.float64]
Demand = dict[str, float]  # what one launch asks for, by the fields of hip::Demand
UnitTimes = dict[str, float]  # microseconds for one of each


@dataclass(frozen=True)
class Sample:
    tile: str
    launches: list[Demand]
    microseconds: float


class Model:
    """priced() of src/backends/hip/cost.cpp, for many samples at once."""

    def __init__(self, samples: list[Sample], names: list[str]) -> None:
        self.names = names
        self.measured = np.array([sample.microseconds for sample in samples])
        self.owners = [i for i, sample in enumerate(samples) for _ in sample.launches]
        self.demands = np.array(
            [[launch[name] for name in names] for sample in samples for launch in sample.launches]
        )

    def times(self, units: Floats) -> Floats:
        time = dict(zip(self.names, (self.demands * units).T, strict=True))
        arithmetic = time["matrix_cycles"] + time["vector_cycles"]
        loads = np.maximum(time["load_kib"], time["round_trips"])
        overlapped = np.sqrt(arithmetic**2 + loads**2 + time["memory_kib"] ** 2)
        launches = time["products"] + time["passes"] + overlapped + time["store_kib"]
        return np.bincount(self.owners, launches).astype(np.float64)

    def fit(self, start: Floats, used: NDArray[np.bool_]) -> Floats:
        """Gauss-Newton on logarithms. An error over 5% counts as its size and not its square, and
        a weak pull toward `start` holds the constants that the samples say little about."""

        def errors(logs: Floats) -> Floats:
            ratios: Floats = np.log(self.times(start * np.exp(logs)) / self.measured)
            return ratios[used]

        nudge, pull = 1e-6, 0.02
        axes = np.eye(len(start))
        logs = np.zeros(len(start))
        for _ in range(40):
            now = errors(logs)
            slopes = np.array([(errors(logs + nudge * axis) - now) / nudge for axis in axes])
            weights = (1 + (now / 0.05) ** 2) ** -0.25
            matrix = np.vstack([(slopes * weights).T, pull * axes])
            target = np.concatenate([now * weights, pull * logs])
            logs -= np.clip(np.linalg.lstsq(matrix, target, rcond=None)[0], -0.3, 0.3)
        fitted: Floats = start * np.exp(logs)
        return fitted


def packed_tile_demand(shape: list[int], tile: list[int], compute_units: int) -> Demand:
    """An MXFP4 product with a packed A and a bfloat16 C, as cost.cpp counts a large kernel."""
    (m, n, k), (rows, cols) = shape, tile
    rounds = math.ceil(math.ceil(m / rows) * math.ceil(n / cols) / compute_units)
    blocks = rounds * math.ceil(k / 256) * 8
    return {
        "products": 1,
        "passes": 0,
        "matrix_cycles": blocks * rows * cols / 256,
        "vector_cycles": 0,
        "load_kib": blocks * (min(m, rows) + cols) * 17 / 1024,
        "round_trips": 0,
        "memory_kib": (m + n) * math.ceil(k / 32) * 17 / 1024 / compute_units,
        "store_kib": m * n * 2 / 1024 / compute_units,
    }


def read_table(path: Path) -> tuple[str, list[Sample]]:
    with path.open(newline="") as file:
        table = csv.DictReader(file)
        if missing := {"M", "N", "K", "tile", "us"} - set(table.fieldnames or []):
            raise ValueError(f"{path} lacks the columns {', '.join(sorted(missing))}")
        samples = []
        for row in table:
            if not re.fullmatch(r"[1-9]\d*x[1-9]\d*", row["tile"]) or not float(row["us"]) > 0:
                raise ValueError(f"{path}:{table.line_num} needs a tile like 64x128, and a time")
            shape, tile = [int(row[x]) for x in "MNK"], [int(x) for x in row["tile"].split("x")]
            demand = packed_tile_demand(shape, tile, TABLE_COMPUTE_UNITS)
            samples.append(Sample(row["tile"], [demand], float(row["us"])))
    return TABLE_GPU, samples


def plans(
    planner: Path, gpu: str, compute_units: int, shapes: list[str]
) -> dict[tuple[str, str], Sample]:
    """Every kernel's launches on each shape, with the time that the library models for them."""
    found = {}
    with tempfile.NamedTemporaryFile(suffix=".json") as out:
        for a in ("quantized", "prequantized", "weight_only"):
            options = [f"--gpu={gpu}", f"--compute-units={compute_units}", f"--a={a}"]
            options += ["--plan", "--kernel=all", f"--benchmark_out={out.name}"]
            subprocess.run([planner, *options, *shapes], check=True, stdout=subprocess.DEVNULL)
            for plan in json.loads(Path(out.name).read_text())["plans"]:
                sample = Sample(plan["tile"], plan["launches"], plan["modelled us"])
                found[plan["shape"], plan["kernel"]] = sample
    return found


def read_report(path: Path, planner: Path) -> tuple[str, list[Sample]]:
    report = json.loads(path.read_text())
    context = report.get("context", {})
    if "gpu" not in context:
        raise ValueError(f"{path} is not the JSON of amd_cold_perf")
    gpu = context["gpu"]
    times = defaultdict(list)
    for run in report["benchmarks"]:
        if run["run_type"] == "iteration":
            shape, kernel = run["run_name"].split("/")[:2]
            times[shape, kernel].append(run["real_time"])
    known = plans(planner, gpu, int(context["compute_units"]), sorted({key[0] for key in times}))
    return gpu, [
        Sample(known[key].tile, known[key].launches, statistics.median(repetitions))
        for key, repetitions in times.items()
        if key in known  # not the empty kernel, nor what the dispatcher composes
    ]


def record_of(gpu: str, header: str) -> re.Match[str]:
    record = re.search(rf"(?<={gpu}_unit_times\{{\n)[^}}]*", header)
    if record is None:
        raise ValueError(f"the cost model has no constants for {gpu}")
    return record


def read_units(gpu: str, header: str) -> UnitTimes:
    fields = re.findall(r"\.(\w+) = (\S+),", record_of(gpu, header)[0])
    return {name: float(value) for name, value in fields}


def with_units(gpu: str, header: str, units: UnitTimes) -> str:
    start, end = record_of(gpu, header).span()
    fields = "".join(f"    .{name} = {value:.4g},\n" for name, value in units.items())
    return header[:start] + fields + header[end:]


def refit(samples: list[Sample], units: UnitTimes) -> UnitTimes:
    """Prints the errors, and returns the constants that fit all the samples."""
    tiles = np.array([sample.tile for sample in samples])
    if len(set(tiles)) < 2:
        raise ValueError("the fit needs the times of at least two tiles")
    model, start = Model(samples, list(units)), np.array(list(units.values()))
    left_out = np.zeros(len(samples))
    for tile in set(tiles):
        left_out[tiles == tile] = model.times(model.fit(start, tiles != tile))[tiles == tile]
    fitted = model.fit(start, np.full(len(samples), True))

    def report(title: str, times: Floats, below: float = math.inf) -> None:
        errors = np.abs(times / model.measured - 1)[model.measured < below]
        if errors.size > 0:
            median, high = np.percentile(errors, [50, 90])
            print(f"{title}: median {median:.1%}, 90th percentile {high:.1%}")

    print(f"Error of the modelled times, on {len(samples)} measured in {len(set(tiles))} tiles")
    report("  with the old constants", model.times(start))
    report("  with the new constants", model.times(fitted))
    report("  on each tile when it is left out of the fit", left_out)
    report("  the same, of those under 10 us", left_out, below=10)
    return dict(zip(units, fitted.tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(prog="amd-fit")
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--dry-run", action="store_true")
    parser.add_argument("--header", type=Path, default=ROOT / "src/backends/hip/unit_times.hpp")
    parser.add_argument(
        "--planner", type=Path, default=ROOT / "build/hip/perf_tests/hip/amd_counts_perf"
    )
    arguments = parser.parse_args()

    samples: dict[str, list[Sample]] = defaultdict(list)
    for path in arguments.files:
        is_report = path.suffix == ".json"
        gpu, read = read_report(path, arguments.planner) if is_report else read_table(path)
        samples[gpu] += read
    if len(samples) > 1:
        raise ValueError(f"the files hold times of different GPUs: {', '.join(samples)}")
    header = arguments.header.read_text()
    units = read_units(gpu, header)
    fitted = refit(samples[gpu], units)
    print(f"Microseconds for one of each on {gpu}, old and new")
    for name in units:
        print(f"  {name:<14} {units[name]:<10.4g} {fitted[name]:.4g}")
    if not arguments.dry_run:
        arguments.header.write_text(with_units(gpu, header, fitted))
        print(f"Rewrote {arguments.header}")


if __name__ == "__main__":
    try:
        main()
    except (OSError, ValueError, subprocess.CalledProcessError) as error:
        sys.exit(f"error: {error}")
