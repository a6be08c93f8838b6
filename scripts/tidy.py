#!/usr/bin/env python3
"""Runs clang-tidy on the given files, each with the flags of the first build that compiles it."""

import json
import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent.parent
DEPS = Path(os.environ.get("MXKERNELS_DEPS_DIR", ROOT / "build/deps"))
BUILDS = ("host", "hip", "cuda", "python-host")
SOURCE_SUFFIXES = (".cpp", ".hip", ".cu")
# nvcc's other flags mean nothing to clang.
SHARED_PREFIXES = ("-I", "-D", "-isystem")

AS_CUDA = (
    *("-x", "cuda", "--cuda-host-only", "--cuda-gpu-arch=sm_90a", "-Wno-unknown-cuda-version"),
    *("-std=c++20", "-fopenmp"),
    "-DKOKKOS_IMPL_CUDA_CLANG_WORKAROUND",  # which Kokkos 3.4 defines when clang builds it
)


def flags_for_clang(command: str, directory: Path) -> list[str]:
    words = shlex.split(command)
    if not any("nvcc" in word or word.startswith("-arch=sm_") for word in words):
        end = words.index("-o")
        return [*words[1:end], "-Wno-unknown-warning-option"]

    if "--options-file" in words:
        words += shlex.split((directory / words[words.index("--options-file") + 1]).read_text())
    kept = [
        word.replace("-isystem=", "-isystem")
        for before, word in zip(words, words[1:], strict=False)
        if word.startswith(SHARED_PREFIXES) or before == "-isystem"
    ]
    return [*kept, *AS_CUDA]


def sources_in(compiled: Path) -> list[Path]:
    """The files that a unity source joins, or else the file itself."""
    if compiled.parent.name != "Unity":
        return [compiled]
    return [Path(name) for name in re.findall(r'#include "(.*)"', compiled.read_text())]


def known_flags() -> dict[Path, list[str]]:
    flags: dict[Path, list[str]] = {}
    for build in BUILDS:
        database = ROOT / "build" / build / "compile_commands.json"
        if database.exists():
            for entry in json.loads(database.read_text()):
                command = flags_for_clang(entry["command"], Path(entry["directory"]))
                for source in sources_in(Path(entry["file"])):
                    flags.setdefault(source.resolve(), command)

    # A build compiles this only where ggml is installed, but its headers are enough here.
    peer = ROOT / "perf_tests/x86/ggml_peer.cpp"
    caller = peer.with_name("gemm.cpp")
    headers = DEPS / "rolling/ggml"
    if caller in flags and headers.is_dir():
        flags.setdefault(peer, [*flags[caller], f"-isystem{headers}"])
    return flags


def heavy_headers(flags: list[str]) -> list[str]:
    """What takes most of the time to parse in a file with these flags."""
    if "-x" in flags:  # a GPU build's, which has several passes
        return []
    by_macro = {"-DGTEST_HAS_PTHREAD=1": "gmock/gmock.h", "-DKOKKOS_DEPENDENCE": "Kokkos_Core.hpp"}
    return [header for macro, header in by_macro.items() if macro in flags]


def precompile(flags: list[str], header: Path) -> list[str]:
    """The flags that load their heavy headers from a precompiled one."""
    header.write_text("".join(f"#include <{name}>\n" for name in heavy_headers(flags)))
    output = f"{header}.pch"
    command = ["clang++-22", *flags, "-fpch-instantiate-templates", str(header), "-o", output]
    subprocess.run(command, check=True)
    return [*flags, "-include-pch", output]


def is_clean(source: Path, flags: list[str]) -> bool:
    result = subprocess.run(
        ["clang-tidy-22", "--quiet", str(source), "--", *flags],
        capture_output=True,
        text=True,
        check=False,
    )
    if result.returncode != 0:
        print(result.stdout + result.stderr, flush=True)
    return result.returncode == 0


def main(names: list[str]) -> int:
    flags = known_flags()
    sources = [Path(name).resolve() for name in names if name.endswith(SOURCE_SUFFIXES)]
    for source in sources:
        if source not in flags:
            print(f"SKIPPED clang-tidy on {source.relative_to(ROOT)}: no build here compiles it")
    keys = {source: tuple(flags[source]) for source in sources if source in flags}
    users = Counter(keys.values())
    shared = [key for key in users if users[key] > 2 and heavy_headers(list(key))]
    with ThreadPoolExecutor(os.cpu_count()) as pool, TemporaryDirectory() as folder:
        headers = [Path(folder, f"{number}.hpp") for number in range(len(shared))]
        faster = dict(zip(shared, pool.map(precompile, map(list, shared), headers), strict=True))
        results = list(pool.map(lambda s: is_clean(s, faster.get(keys[s], flags[s])), keys))
    print(f"clang-tidy: {results.count(True)} of {len(results)} files are clean")
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
