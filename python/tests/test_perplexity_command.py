"""What mxk-perplexity does before it loads a model. with_torch/test_models.py has the rest."""

import sys
from importlib.metadata import entry_points
from pathlib import Path

import pytest


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("text mxfp5", 2, "mxfp5 is neither a folder nor one of mxfp4"),
        ("text mxfp4,a=int4", 2, "a=int4 is none of"),
        ("text mxfp4,b=mxfp4", 2, "b=mxfp4 is none of"),
        ("text .,hadamard=32", 2, "declares its own rotation"),
        ("text mxfp4 --tokens=0", 2, "must be positive"),
        ("text mxfp4 --json=missing/results", 2, "there is no folder missing"),
        ("missing mxfp4", 1, "No such file"),
        ("latin mxfp4", 1, "latin is not UTF-8"),
        ("text mxfp4", 1, "pip install torch"),
    ],
)
def test_a_mistake_names_its_cause(
    arguments: str,
    status: int,
    message: str,
    tmp_path: Path,
    monkeypatch: pytest.MonkeyPatch,
    capsys: pytest.CaptureFixture[str],
) -> None:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "torch", None)  # as if it were not installed
    Path("text").write_text("Two words")
    Path("latin").write_text("Vis inertiæ", "latin-1")
    command = entry_points(group="console_scripts")["mxk-perplexity"].load()
    with pytest.raises(SystemExit, match=f"^{status}$"):
        command(["model", *arguments.split()])
    assert message in capsys.readouterr().err
