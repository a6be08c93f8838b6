"""Tests scripts/lib/amd_fit.py on times that the test makes. Usage: fit_test.py AMD_COUNTS_PERF"""

import importlib
import itertools
import json
import random
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(ROOT / "scripts/lib"))
amd_fit = importlib.import_module("amd_fit")

PLANNER = Path(sys.argv.pop())
HEADER = (ROOT / "src/backends/hip/unit_times.hpp").read_text()
SHAPES = ["4x2880x512", "16x2112x7168", "300x5000x1056", "1x16384x16384", "4096x4096x4096"]


def times_by(units: dict[str, float], samples: object) -> list[float]:
    model = amd_fit.Model(samples, list(units))
    return list(model.times(np.array(list(units.values()))))


class SameModel(unittest.TestCase):
    def test_the_script_and_the_library_give_the_same_times(self) -> None:
        for gpu, compute_units in (("gfx950", 256), ("gfx942", 228), ("gfx90a", 110)):
            samples = list(amd_fit.plans(PLANNER, gpu, compute_units, SHAPES).values())
            units = amd_fit.read_units(gpu, HEADER)
            self.assertEqual(set(units), set(samples[0].launches[0]))
            library = [sample.microseconds for sample in samples]
            np.testing.assert_allclose(times_by(units, samples), library, rtol=1e-9)

    def test_a_row_of_a_table_demands_what_the_large_kernel_does(self) -> None:
        plans = amd_fit.plans(PLANNER, "gfx950", 256, SHAPES[1:])
        for shape in SHAPES[1:]:
            extents = [int(extent) for extent in shape.split("x")]
            (launch,) = plans[shape, "gfx950_fp4_256x256_packed"].launches
            for name, value in amd_fit.packed_tile_demand(extents, [256, 256], 256).items():
                self.assertAlmostEqual(launch[name], value, msg=f"{name} of {shape}")


class Command(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        self.header = self.folder / "unit_times.hpp"
        self.header.write_text(HEADER)

    def fit(self, name: str, text: str, *options: str) -> subprocess.CompletedProcess[str]:
        (self.folder / name).write_text(text)
        options += (f"--header={self.header}", f"--planner={PLANNER}", str(self.folder / name))
        command = [str(ROOT / "scripts/amd-fit"), *options]
        return subprocess.run(command, capture_output=True, text=True, check=False)

    def expect_units(self, gpu: str, expected: dict[str, float], tolerance: float) -> None:
        fitted = amd_fit.read_units(gpu, self.header.read_text())
        for name, value in expected.items():
            self.assertAlmostEqual(fitted[name] / value, 1, delta=tolerance, msg=name)
        old = amd_fit.read_units(gpu, HEADER)
        self.assertEqual(
            amd_fit.with_units(gpu, self.header.read_text(), old),
            amd_fit.with_units(gpu, HEADER, old),
        )

    def test_a_table_gives_back_its_constants_despite_noise_and_outliers(self) -> None:
        units = amd_fit.read_units("gfx950", HEADER)
        for name, factor in (("products", 0.6), ("load_kib", 1.5), ("matrix_cycles", 1.3)):
            units[name] *= factor
        noise = random.Random(1)
        lines = ["M,N,K,tile,us"]
        for *shape, tile in itertools.product(
            (1, 200, 1024, 8192), (512, 4096, 32768), (512, 4096, 16384), (32, 64, 128, 256)
        ):
            demand = amd_fit.packed_tile_demand(shape, [tile, tile], 256)
            (time,) = times_by(units, [amd_fit.Sample("", [demand], 0)])
            time *= noise.uniform(0.98, 1.02) * (3 if len(lines) % 29 == 0 else 1)
            lines.append(",".join(map(str, [*shape, f"{tile}x{tile}", time])))

        result = self.fit("times.csv", "\n".join(lines), "--dry-run")
        self.assertRegex(result.stdout, r"left out of the fit: median [01]\.\d%")
        self.assertEqual(self.header.read_text(), HEADER)
        self.fit("times.csv", "\n".join(lines))
        self.expect_units("gfx950", units, 0.08)

    def test_a_report_gives_back_the_constants_of_its_gpu(self) -> None:
        units = amd_fit.read_units("gfx942", HEADER)
        for name, factor in (("passes", 1.7), ("vector_cycles", 0.7), ("round_trips", 2)):
            units[name] *= factor
        plans = amd_fit.plans(PLANNER, "gfx942", 228, SHAPES)
        times = dict(zip(plans, times_by(units, list(plans.values())), strict=True))
        times[SHAPES[0], "empty kernel"] = 5
        runs = [
            {
                "run_name": f"{shape}/{kernel}/iterations:20/manual_time",
                "run_type": run_type,
                "real_time": time * factor,
            }
            for (shape, kernel), time in times.items()
            for run_type, factor in [("iteration", x) for x in (0.9, 1, 2)] + [("aggregate", 0.1)]
        ]
        context = {"gpu": "gfx942", "compute_units": "228"}
        self.fit("cold.json", json.dumps({"context": context, "benchmarks": runs}))
        self.expect_units("gfx942", units, 0.03)

    def test_bad_input_is_named(self) -> None:
        for name, text, complaint in (
            ("a.csv", "M,N,K,us\n", "lacks the columns tile"),
            ("b.csv", "M,N,K,tile,us\n1,1,1,64,5\n", "b.csv:2 needs a tile"),
            ("c.csv", "M,N,K,tile,us\n1,1,1,64x64,5\n", "at least two tiles"),
            ("d.json", "{}", "not the JSON of amd_cold_perf"),
        ):
            result = self.fit(name, text)
            self.assertEqual(result.returncode, 1)
            self.assertIn(complaint, result.stderr)
        self.assertEqual(self.header.read_text(), HEADER)


if __name__ == "__main__":
    unittest.main()
