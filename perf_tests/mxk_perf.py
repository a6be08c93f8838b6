"""Times mxk on models of 2 GiB, in turns with `cp`, and watches its memory.

Usage: python3 perf_tests/mxk_perf.py MXK FOLDER [CASE...]
It needs 5 GiB in FOLDER, and frees them again.
"""

import json
import math
import os
import random
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

MIB = 1 << 20
MODEL_BYTES = 2048 * MIB
ELEMENT_BYTES = {"BF16": 2, "F16": 2, "F32": 4, "F8_E4M3": 1}
ROUNDS = 3

Tensors = dict[str, tuple[str, list[int]]]


def dense(dtype: str) -> Tensors:
    """One matrix has half of the bytes, so that a tool which held a whole tensor would show it."""
    tensors: Tensors = {}
    for layer, size in enumerate([MODEL_BYTES // 2, *[MODEL_BYTES // 32] * 16]):
        rows, cols = size // ELEMENT_BYTES[dtype] // 4096, 4096
        tensors[f"layers.{layer}.up_proj.weight"] = (dtype, [rows, cols])
        if dtype == "F8_E4M3":
            tensors[f"layers.{layer}.up_proj.weight_scale_inv"] = (
                "F32",
                [rows // 128, cols // 128],
            )
    return tensors


def experts() -> Tensors:
    """With gpt-oss's shapes, which are K x N."""
    count = MODEL_BYTES // (3 * 2880 * 2880 * ELEMENT_BYTES["BF16"])
    return {
        "layers.0.mlp.experts.gate_up_proj": ("BF16", [count, 2880, 5760]),
        "layers.0.mlp.experts.down_proj": ("BF16", [count, 2880, 2880]),
    }


@dataclass
class Case:
    tensors: Tensors
    command: str = "convert"
    restores: bool = False  # then it times the way back to BF16, beside a copy of the BF16 model


CASES = {
    "bf16": Case(dense("BF16")),
    "f16": Case(dense("F16")),
    "f32": Case(dense("F32")),
    "fp8": Case(dense("F8_E4M3")),
    "experts": Case(experts()),
    "restore": Case(dense("BF16"), restores=True),
    "quantize": Case(dense("BF16"), command="quantize"),
}


def gaussian_mib(dtype: str) -> bytes:
    if dtype == "F8_E4M3":  # within three binades of the largest code, as scaled weights mostly are
        return bytes(random.choices([*range(0x60, 0x7F), *range(0xE0, 0xFF)], k=MIB))
    count = MIB // ELEMENT_BYTES[dtype]
    values = [random.gauss(0, 0.02) for _ in range(count)]
    if dtype == "BF16":
        return memoryview(struct.pack(f"<{count}f", *values)).cast("H")[1::2].tobytes()
    return struct.pack(f"<{count}{'e' if dtype == 'F16' else 'f'}", *values)


def write_model(folder: Path, tensors: Tensors) -> None:
    sizes = [math.prod(shape) * ELEMENT_BYTES[dtype] for dtype, shape in tensors.values()]
    header = {}
    end = 0
    for (name, (dtype, shape)), size in zip(tensors.items(), sizes, strict=True):
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [end, end + size]}
        end += size
    text = json.dumps(header).encode().ljust(16376)
    values = {dtype: gaussian_mib(dtype) for dtype in {dtype for dtype, _ in tensors.values()}}
    folder.mkdir()
    (folder / "config.json").write_text("{}")
    with (folder / "model.safetensors").open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        for (dtype, _), size in zip(tensors.values(), sizes, strict=True):
            for done in range(0, size, MIB):
                file.write(values[dtype][: size - done])
        os.fsync(file.fileno())


def run(*command: str | Path) -> tuple[float, int]:
    """The seconds that it took, and its peak of resident memory in KiB, as last seen."""
    peak = 0
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("VmHWM:"):
                    peak = int(line.split()[1])
            time.sleep(0.005)
        seconds = time.perf_counter() - start
        if process.returncode != 0:
            sys.exit(f"{command[0]} failed: {process.communicate()[1].decode()}")
    return seconds, peak


def measure(mxk: str, folder: Path, case: Case) -> str:
    model, output = folder / "model", folder / "output"
    write_model(model, case.tensors)
    arguments: list[str | Path] = [case.command, model]
    if case.restores:
        run(mxk, "convert", model, folder / "mxfp4")
        arguments = ["convert", "--format=bf16", folder / "mxfp4"]
    ours, copies, peak = [], [], 0
    for _ in range(ROUNDS):
        # cp leaves its bytes in memory, whereas mxk waits for the disk.
        copies.append(run("cp", "--recursive", "--reflink=never", model, output)[0])
        shutil.rmtree(output)
        output.mkdir()
        seconds, memory = run(mxk, *arguments, output / "result")
        shutil.rmtree(output)
        ours.append(seconds)
        peak = max(peak, memory)
    time_ours, time_copy = statistics.median(ours), statistics.median(copies)
    return (
        f"mxk {time_ours:.2f} s ({min(ours):.2f} to {max(ours):.2f}), "
        f"cp {time_copy:.2f} s ({min(copies):.2f} to {max(copies):.2f}), "
        f"{time_copy / time_ours:.2f}x its speed, {peak / 1024:.1f} MiB"
    )


if __name__ == "__main__":
    if len(sys.argv) < 3 or not set(sys.argv[3:]) <= CASES.keys():
        sys.exit(f"{__doc__}\nThe cases are: {' '.join(CASES)}")
    for name in sys.argv[3:] or CASES:
        with tempfile.TemporaryDirectory(dir=sys.argv[2]) as temporary:
            print(f"{name}: {measure(sys.argv[1], Path(temporary), CASES[name])}", flush=True)
