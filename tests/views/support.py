"""What the tests of profiles and pages share."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from tests.cli import support

HERE = Path(__file__).parent
SOURCE = HERE / "kernels.cu"
BUILDS = ["-lineinfo", "-G"]
REPORT = Path("report.json")


def line_of(mark: str, source: Path = SOURCE) -> int:
    return support.line_of(mark, source)


def lines_in(report: Path = REPORT) -> list[dict[str, Any]]:
    return list(json.loads(report.read_text())["lines"])


def counts_at(mark: str, source: Path = SOURCE, report: Path = REPORT) -> Counter[str]:
    """Summed over the kernels. The line must be in the report."""
    place = (source.name, line_of(mark, source))
    entries = [
        each for each in lines_in(report) if (Path(each["file"]).name, each["line"]) == place
    ]
    assert entries, f"the report lacks the line marked {mark}"
    total: Counter[str] = Counter()
    for entry in entries:
        total.update({name: value for name, value in entry.items() if isinstance(value, int)})
    return total
