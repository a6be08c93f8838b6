"""The programs that were written against a release. with_torch/test_models.py runs torch's."""

import re

import pytest

import mxkernels as mx
from support import API_V1, run_frozen


def test_the_frozen_programs_hold(capsys: pytest.CaptureFixture[str]) -> None:
    run_frozen("*_python.py", capsys)


def test_every_public_name_is_frozen() -> None:
    programs = "".join(path.read_text() for path in API_V1.glob("*_python.py"))
    assert set(mx.__all__) <= set(re.findall(r"\bmx\.(\w+)", programs))
    # A test that ran earlier may have imported mxkernels.torch.
    assert {name for name in vars(mx) if not name.startswith("_")} - {"torch"} == set(mx.__all__)
    members = {name for name in [*vars(mx.Matrix), *vars(mx.Checkpoint)] if name[0] != "_"}
    assert members <= set(re.findall(r"\.(\w+)", programs))
