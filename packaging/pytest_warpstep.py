"""A pytest plugin that runs CUDA programs under `warpstep check`.

Copy it beside your conftest.py, and put `pytest_plugins = ["pytest_warpstep"]` in that. It uses the
warpstep on PATH, or the one that the variable WARPSTEP names.
"""

import json
import os
import subprocess
from collections.abc import Callable, Sequence

import pytest

Result = subprocess.CompletedProcess[str]


@pytest.fixture
def run_checked(tmp_path_factory: pytest.TempPathFactory) -> Callable[..., Result]:
    """run_checked(PROGRAM, ARGUMENT..., options=[...]) returns the finished process.

    It fails the test on a finding, or if something was not checked. That includes a program that
    makes no CUDA call: give options=["--allow-no-cuda"] to test its --help, say. Any other exit
    status is the program's, and the test's to judge.
    """

    def run(*command: str | os.PathLike[str], options: Sequence[str] = ()) -> Result:
        report = tmp_path_factory.mktemp("warpstep") / "report.json"
        warpstep = os.environ.get("WARPSTEP", "warpstep")
        result = subprocess.run(
            [warpstep, "check", "--report", report, *options, "--", *command],
            capture_output=True,
            text=True,
            errors="replace",
        )
        gave_up = result.returncode in (124, 125) or not report.exists()
        written = {} if gave_up else json.loads(report.read_bytes())
        if gave_up or written["findings"] or "deadlock" in written.get("cut_short", []):
            pytest.fail(result.stderr, pytrace=False)
        return result

    return run
