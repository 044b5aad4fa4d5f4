"""Watching the host's accesses breaks no correct program, and still finds its races."""

import re
import signal
from pathlib import Path

import pytest

from tests.shim.findings import marked_line, sole_finding

SOURCE = Path(__file__).with_name("guarded_host.cu")
CASES = re.findall(r"  // (\w+)$", SOURCE.read_text(), re.MULTILINE)


@pytest.fixture(scope="module")
def program(nvcc):
    return nvcc(SOURCE, "-std=c++17", "-g", "-lineinfo", "-arch=sm_75")


@pytest.mark.parametrize("verb", ["run", "check"])
@pytest.mark.parametrize("case", CASES)
def test_correct_program_is_left_alone(warpstep, program, case, verb):
    done = warpstep(verb, "--", program, case)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


@pytest.mark.parametrize("case", CASES)
def test_race_is_found(warpstep, program, tmp_path, case):
    kind, _, lines = sole_finding(warpstep, tmp_path, "--", program, case)
    assert kind == "race"
    assert marked_line(SOURCE, case) in lines


def test_real_crash_still_ends_the_program(warpstep, program):
    assert warpstep("check", "--", program, "real_crash").returncode == -signal.SIGSEGV


@pytest.mark.parametrize("case", ["blocked_signals", "mutex_on_the_page", "other_system_calls"])
def test_gdb_sees_none_of_the_watch(warpstep, program, case):
    done = warpstep("gdb", "--check", "--batch", "--ex", "continue", "--", program, case)
    assert "exited normally" in done.stdout, done.stdout + done.stderr
