"""Threads, children, the interpreter's exit, and the package as it is installed."""

import ast
import importlib.metadata
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import mxkernels as mx
from support import assert_close, decode, gaussian

PRELUDE = """
import atexit, os, sys, threading
atexit.register(lambda: print(product()))  # runs after the package's own handler
import numpy as np, mxkernels as mx
a = np.ones((256, 512), np.float32)
b = mx.pack(mx.quantize(a))
def product(): return mx.gemm(a, b, quantize="mxfp4")[0, 0]
"""

PROGRAMS = {
    "live objects": "cycle = [b, mx.transposed(b)]; cycle.append(cycle)",
    "no other package": "product(); assert not {'torch', 'ml_dtypes'} & sys.modules.keys()",
    "daemon threads in calls": """
def spin():
    while True: mx.gemm(a, b, out=c); running.set()
c, running = np.empty((256, 256)), threading.Event()
threading.Thread(target=spin, daemon=True).start()
running.wait()
""",
    "a forked child": """
product()
if os.fork() == 0:
    sys.stdout = None
    sys.exit(0 if product() == 512 else 1)
assert os.wait()[1] == 0
""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_ends_cleanly_and_silently(name: str) -> None:
    command = [sys.executable, "-W", "ignore::DeprecationWarning", "-c", PRELUDE + PROGRAMS[name]]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stdout, result.stderr) == (0, "512.0\n", "")


def test_the_gil_is_released() -> None:
    a, b = gaussian(64, 512), mx.quantize(gaussian(64, 512))
    out = np.empty((64, 64))
    stop = threading.Event()
    calls = 0

    def work() -> None:
        nonlocal calls
        while calls < 1000 and not stop.is_set():
            mx.gemm(a, b, out=out, kernel="reference")
            calls += 1

    # The worker is never made to yield, so this thread resumes early only if a call lets it.
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1000)
    try:
        worker = threading.Thread(target=work)
        worker.start()
        stop.set()
        worker.join()
    finally:
        sys.setswitchinterval(interval)
    assert calls < 1000


def test_threads_do_not_share_a_workspace() -> None:
    b = mx.quantize(gaussian(256, 512))
    inputs = [gaussian(64, 512, seed=seed) for seed in range(64)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(lambda a: mx.gemm(a, b, quantize="mxint8"), inputs))
    weights = decode(b).T
    for a, c in zip(inputs, results, strict=True):
        assert_close(c, decode(mx.quantize(a, "mxint8")) @ weights)


def test_the_wheel_is_versioned_typed_and_documented() -> None:
    assert mx.__version__ == importlib.metadata.version("mxkernels")
    folder = Path(mx.__file__).parent
    assert (folder / "py.typed").exists()
    stubs = ast.parse((folder / "_core.pyi").read_text()).body
    stubbed = {node.name for node in stubs if isinstance(node, ast.FunctionDef | ast.ClassDef)}
    assert stubbed == {name for name, value in vars(mx._core).items() if callable(value)}
    for name in mx.__all__:
        if name.islower() and callable(function := getattr(mx, name)):
            assert function.__doc__, name
