"""Times `mxk quantize` on a 5 GiB checkpoint beside `cp`, and watches its memory.

Usage: python3 perf_tests/mxk_perf.py MXK FOLDER BF16|F16|F32
It needs 10 GiB in FOLDER, and frees them again.
"""

import json
import os
import random
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MIB = 1 << 20
TENSOR_BYTES = [1024 * MIB, *[64 * MIB] * 64]
ELEMENT_BYTES = {"BF16": 2, "F16": 2, "F32": 4}
COLS = 4096
HEADER_BYTES = 16376
ROUNDS = 3


def write_checkpoint(path: Path, dtype: str) -> None:
    header = {}
    end = 0
    for i, size in enumerate(TENSOR_BYTES):
        shape = [size // ELEMENT_BYTES[dtype] // COLS, COLS]
        header[f"{i}.weight"] = {"dtype": dtype, "shape": shape, "data_offsets": [end, end + size]}
        end += size
    text = json.dumps(header).encode().ljust(HEADER_BYTES)
    # Gaussian BF16 values. Read as F16 or F32, the same bytes are ordinary values too.
    values = b"".join(struct.pack("<f", random.gauss(0, 0.02))[2:] for _ in range(MIB // 2))
    with path.open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        for _ in range(end // MIB):
            file.write(values)
        os.fsync(file.fileno())


def run(command: list[str], output: Path) -> tuple[float, int]:
    """The seconds that it took, and the most KiB of anonymous memory seen, every 5 ms."""
    peak = 0
    start = time.perf_counter()
    with subprocess.Popen([*command, str(output)], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
                if line.startswith("RssAnon:"):
                    peak = max(peak, int(line.split()[1]))
            time.sleep(0.005)
    seconds = time.perf_counter() - start
    if process.returncode != 0:
        sys.exit(f"{command[0]} failed")
    output.unlink()
    return seconds, peak


def main(mxk: str, folder: Path, dtype: str) -> None:
    source, output = folder / "in.safetensors", folder / "out.safetensors"
    write_checkpoint(source, dtype)
    ours, copies, peak = [], [], 0
    for _ in range(ROUNDS):
        # cp leaves its bytes in memory, whereas mxk waits for the disk.
        copies.append(run(["cp", "--reflink=never", str(source)], output)[0])
        seconds, memory = run([mxk, "quantize", str(source)], output)
        ours.append(seconds)
        peak = max(peak, memory)
    time_ours, time_copy = statistics.median(ours), statistics.median(copies)
    print(
        f"{dtype}: mxk {time_ours:.2f} s ({min(ours):.2f} to {max(ours):.2f}), "
        f"cp {time_copy:.2f} s ({min(copies):.2f} to {max(copies):.2f}), "
        f"{time_copy / time_ours:.2f}x its speed, {peak / 1024:.1f} MiB anonymous"
    )


if __name__ == "__main__":
    if len(sys.argv) != 4 or sys.argv[3] not in ELEMENT_BYTES:
        sys.exit(__doc__)
    with tempfile.TemporaryDirectory(dir=sys.argv[2]) as temporary:
        main(sys.argv[1], Path(temporary), sys.argv[3])
