"""Fails if a leg of CI skipped anything that allowed_skips.toml does not list.

Usage: check_skips.py LEG FOLDER, where FOLDER holds the leg's `log` and CTest's JUnit files.
"""

import re
import sys
import tomllib
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

Skip = tuple[str, str]  # what was skipped, and its output
Rule = dict[str, str]


def skips_in(log: str, outputs: dict[str, str]) -> Iterator[Skip]:
    r"""The tests that CTest lists as not run, and the scripts' lines `SKIPPED WHAT: WHY`.

    >>> list(skips_in("\t 7 - a.b/c (Skipped)\nSKIPPED d e: f\n", {"a.b/c": "no GPU"}))
    [('a.b/c', 'no GPU'), ('d e', 'f')]
    """
    for name in re.findall(r"^\s+\d+ - (.*) \((?:Skipped|Disabled)\)", log, re.MULTILINE):
        yield name, outputs.get(name, "")
    yield from re.findall(r"^SKIPPED ([^:\n]*):? *(.*)", log, re.MULTILINE)


def allows(rule: Rule, leg: str, skip: Skip, log: str) -> bool:
    """Every field of a rule but its reason is a regular expression.

    >>> rule = {"legs": "hip|cuda", "what": "api.*", "output": "no GPU"}
    >>> allows(rule, "hip", ("api.a", "there is no GPU"), "")
    True
    >>> allows(rule, "host", ("api.a", "no GPU"), ""), allows(rule, "hip", ("io.a", "no GPU"), "")
    (False, False)
    >>> allows(rule, "hip", ("api.a", "no LLVM"), "")
    False
    >>> allows({**rule, "after": "SKIPPED hip"}, "hip", ("api.a", "no GPU"), "")
    False
    """
    what, output = skip
    return bool(
        re.fullmatch(rule["legs"], leg)
        and re.fullmatch(rule["what"], what)
        and re.search(rule["output"], output)
        and re.search(rule.get("after", ""), log)
    )


def main(leg: str, folder: Path) -> int:
    rules = tomllib.loads(Path(__file__).with_name("allowed_skips.toml").read_text())["skip"]
    log = (folder / "log").read_text(errors="replace")
    outputs = {
        case.attrib["name"]: case.findtext("system-out", "")
        for file in folder.glob("*.xml")
        for case in ElementTree.parse(file).iter("testcase")
    }
    skips = list(skips_in(log, outputs))
    refused = [skip for skip in skips if not any(allows(rule, leg, skip, log) for rule in rules)]
    for what, output in refused:
        # GoogleTest prints its message on the line after this word.
        why = output.split("Skipped\n")[-1].strip().partition("\n")[0]
        print(f"error: {what} was skipped, and allowed_skips.toml does not list it: {why}")
    print(f"{leg}: {len(skips) - len(refused)} of {len(skips)} skips are allowed")
    return 1 if refused else 0


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    sys.exit(main(sys.argv[1], Path(sys.argv[2])))
