"""Runs one case of a program that is built on cases.cuh."""

import json
from pathlib import Path

from tests.support.tools import Warpstep


def marked_line(source: Path, mark: str) -> int:
    before, found, _ = source.read_text().partition(f"// {mark}\n")
    assert found
    return before.count("\n") + 1


def sole_finding(
    warpstep: Warpstep, tmp_path: Path, *arguments: str | Path
) -> tuple[str, str, list[int | None]]:
    """Its kind, message and lines, where `check` is given these arguments and the case errs."""
    report = tmp_path / "report.json"
    done = warpstep("check", "--report", report, *arguments, "errs")
    assert (done.returncode, done.stdout) == (66, ""), done.stderr
    (finding,) = json.loads(report.read_text())["findings"]
    return finding["kind"], finding["message"], [at.get("line") for at in finding["locations"]]
