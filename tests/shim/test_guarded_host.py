"""Watching the host's accesses breaks no correct program, and still finds its races."""

import re
import signal
import subprocess
from pathlib import Path

import pytest

from tests.shim.findings import marked_line, sole_finding

SOURCE = Path(__file__).with_name("guarded_host.cu")
DENY_SOURCE = SOURCE.parents[1] / "cli/deny_ptrace.c"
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


@pytest.mark.parametrize("seed", [1, 2, 3, 4])
@pytest.mark.parametrize("case", ["only_read_by_kernel", "reads_into_memory", "registered_file"])
def test_race_is_found_at_any_pace(warpstep, program, tmp_path, case, seed):
    _, _, lines = sole_finding(warpstep, tmp_path, f"--seed={seed}", "--", program, case)
    assert marked_line(SOURCE, case) in lines
    assert warpstep("check", "--seed", seed, "--", program, case).returncode == 0


@pytest.mark.parametrize("command", [["run"], ["run", "--seed", 1], ["check"]], ids=str)
def test_mirrored_data_comes_before_its_flag(warpstep, program, command):
    done = warpstep(*command, "--", program, "data_comes_before_its_flag")
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


def test_busy_bytes_that_cannot_be_watched_give_125(warpstep, program, tmp_path):
    old_kernel = tmp_path / "deny"
    subprocess.run(["cc", "-DDENIED=SYS_prctl", DENY_SOURCE, "-o", old_kernel], check=True)
    done = warpstep("check", "--", old_kernel, program, "registered_on_the_heap")
    assert (done.returncode, done.stdout) == (125, "")
    assert "Linux 5.11" in done.stderr
    for case in ("only_read_by_kernel", "registered_file"):
        assert warpstep("check", "--", old_kernel, program, case).returncode == 0


def test_real_crash_still_ends_the_program(warpstep, program):
    assert warpstep("check", "--", program, "real_crash").returncode == -signal.SIGSEGV


@pytest.mark.parametrize(
    "case",
    [
        "blocked_signals",
        "other_system_calls",
        "call_in_a_thread_that_never_touched",
        "registered_on_the_heap",
    ],
)
def test_gdb_sees_none_of_the_watch_and_the_race_is_found(warpstep, program, case):
    commands = ["--ex=handle SIGUSR1 SIGUSR2 nostop noprint", "--ex=continue"]
    done = warpstep("gdb", "--check", "--batch", *commands, "--", program, case, "errs")
    assert "exited normally" in done.stdout, done.stdout + done.stderr
    assert "received signal" not in done.stdout
    assert f"guarded_host.cu:{marked_line(SOURCE, case)}" in done.stderr


@pytest.mark.parametrize("case", ["mutex_on_the_page", "registered_among_threads"])
def test_gdb_sees_none_of_the_watch_on_a_page_that_threads_wait_on(warpstep, program, case):
    done = warpstep("gdb", "--check", "--batch", "--ex", "continue", "--", program, case)
    assert "exited normally" in done.stdout, done.stdout + done.stderr
