"""What the command line's tests share."""

import json
from pathlib import Path
from typing import Any

HERE = Path(__file__).parent
SOURCE = HERE / "cases.cu"
FINDINGS, TIMEOUT, CANNOT = 66, 124, 125


def batch(*commands: str) -> list[str]:
    """The options that have `warpstep gdb` run these, and end."""
    return ["--batch", *(word for command in commands for word in ("--ex", command))]


def line_of(mark: str, source: Path = SOURCE) -> int:
    """The line that ends with the comment `mark`."""
    lines = source.read_text().splitlines()
    return next(n for n, line in enumerate(lines, 1) if line.endswith(f"// {mark}"))


def findings_in(report: Path) -> list[dict[str, Any]]:
    return list(json.loads(report.read_text())["findings"])


def kinds_in(report: Path) -> list[str]:
    return [finding["kind"] for finding in findings_in(report)]
