"""A pytest plugin for CUDA code.

Under `warpstep check -- pytest` it is loaded unasked, and fails each test that has a finding.

Its fixture runs a program under `warpstep check`. For that alone, install warpstep's wheel, or copy
this file beside your conftest.py and put `pytest_plugins = ["pytest_warpstep"]` in that. It uses
the warpstep on PATH, or the one that the variable WARPSTEP names.
"""

import ctypes
import json
import os
import subprocess
from collections.abc import Callable, Generator, Sequence
from typing import Any

import pytest

Result = subprocess.CompletedProcess[str]


def _take_findings() -> str:
    """Those of this process since the last call, once its queued work has run."""
    try:
        client = ctypes.CDLL("libwarpstep_client.so", mode=os.RTLD_NOLOAD)
    except OSError:
        return ""  # not under warpstep, or no CUDA call yet
    texts: list[bytes] = []
    client.warpstep_take_findings(ctypes.CFUNCTYPE(None, ctypes.c_char_p)(texts.append))
    return b"".join(texts).decode(errors="replace").rstrip()


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup() -> None:
    """What was found while modules were imported is no test's fault. It still fails the run."""
    _take_findings()


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport() -> Generator[None, Any, None]:
    report = (yield).get_result()
    if not (findings := _take_findings()):
        return
    if report.failed:
        report.sections.append(("warpstep's findings", findings))
        return
    # A test that is expected to fail, or that skips itself, is not excused.
    vars(report).pop("wasxfail", None)
    report.outcome, report.longrepr = "failed", findings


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
