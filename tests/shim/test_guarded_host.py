"""Watching the host's accesses breaks no correct program, and still finds its races."""

import json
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


def denying(call: str, folder: Path) -> Path:
    subprocess.run(["cc", f"-DDENIED=SYS_{call}", DENY_SOURCE, "-o", folder / call], check=True)
    return folder / call


@pytest.fixture(scope="module")
def without_keys(program, tmp_path_factory):
    return [denying("pkey_alloc", tmp_path_factory.mktemp("deny")), program]


@pytest.fixture(params=["keys", "no keys"])
def command(request, program, without_keys):
    """A CPU without protection keys takes the second way both times."""
    has_keys = "ospke" in Path("/proc/cpuinfo").read_text()
    return [program] if request.param == "keys" and has_keys else without_keys


def is_refused(command: list[Path], case: str) -> bool:
    return len(command) > 1 and case == "poll_of_the_page"


@pytest.mark.parametrize("case", CASES)
def test_correct_program_runs(warpstep, program, case):
    done = warpstep("run", "--", program, case)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


@pytest.mark.parametrize("case", CASES)
def test_correct_program_is_left_alone(warpstep, command, case):
    done = warpstep("check", "--", *command, case)
    refused = is_refused(command, case)
    assert (done.returncode, done.stdout) == (125 if refused else 0, ""), done.stderr
    assert ("without protection keys" in done.stderr) == refused


@pytest.mark.parametrize("case", CASES)
def test_race_is_found(warpstep, command, tmp_path, case):
    if is_refused(command, case):
        assert warpstep("check", "--", *command, case, "errs").returncode == 125
        return
    report = tmp_path / "report.json"
    done = warpstep("check", "--report", report, "--", *command, case, "errs")
    assert (done.returncode, done.stdout) == (66, ""), done.stderr
    (finding,) = json.loads(report.read_text())["findings"]
    assert finding["kind"] == "race"
    assert f"guarded_host.cu:{marked_line(SOURCE, case)}" in done.stderr


@pytest.mark.parametrize("seed", [1, 2, 3, 4])
@pytest.mark.parametrize("case", ["only_read_by_kernel", "reads_into_memory", "registered_file"])
def test_race_is_found_at_any_pace(warpstep, program, tmp_path, case, seed):
    _, _, lines = sole_finding(warpstep, tmp_path, f"--seed={seed}", "--", program, case)
    assert marked_line(SOURCE, case) in lines
    assert warpstep("check", "--seed", seed, "--", program, case).returncode == 0


@pytest.mark.parametrize("verb", [["run"], ["run", "--seed", 1], ["check"]], ids=str)
def test_mirrored_data_comes_before_its_flag(warpstep, command, verb):
    done = warpstep(*verb, "--", *command, "data_comes_before_its_flag")
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


def test_busy_bytes_that_cannot_be_watched_give_125(warpstep, program, tmp_path):
    old_kernel = denying("prctl", tmp_path)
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
        "registered_among_threads",
        "registered_on_the_stack",
        "beside_harmless_accesses",
        "beside_a_thread_that_waits_for_a_lock",
    ],
)
def test_gdb_sees_none_of_the_watch_and_the_race_is_found(warpstep, command, case):
    commands = ["--ex=handle SIGUSR1 SIGUSR2 nostop noprint", "--ex=continue"]
    done = warpstep("gdb", "--check", "--batch", *commands, "--", *command, case, "errs")
    assert "exited normally" in done.stdout, done.stdout + done.stderr
    assert "received signal" not in done.stdout
    assert f"guarded_host.cu:{marked_line(SOURCE, case)}" in done.stderr


def test_gdb_sees_none_of_the_watch_on_a_page_that_threads_wait_on(warpstep, program):
    done = warpstep(
        "gdb", "--check", "--batch", "--ex=continue", "--", program, "mutex_on_the_page"
    )
    assert "exited normally" in done.stdout, done.stdout + done.stderr


def test_gdb_calls_a_function_while_pages_are_guarded(warpstep, command):
    steps = [
        f"break guarded_host.cu:{marked_line(SOURCE, 'a guarded place')}",
        "continue",
        "print (int)getppid() > 0",
        "continue",
    ]
    done = warpstep(
        "gdb",
        "--check",
        "--batch",
        *(f"--ex={step}" for step in steps),
        "--",
        *command,
        "only_read_by_kernel",
    )
    assert "$1 = true" in done.stdout and "exited normally" in done.stdout, (
        done.stdout + done.stderr
    )
