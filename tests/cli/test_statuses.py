"""A status of 0 means that every kernel was checked to its end."""

import json
import os
import sys
from pathlib import Path

import pytest

from tests.cli.support import CANNOT, FINDINGS, kinds_in

REPORT = Path("report.json")


@pytest.fixture(params=["check", "explore"])
def check(request, warpstep):
    few = ["--schedules", "2"] if request.param == "explore" else []
    return lambda *words: warpstep(request.param, *few, "--report", REPORT, *words)


def causes():
    return json.loads(REPORT.read_text()).get("cut_short", [])


def test_the_last_line_says_what_was_checked(check, cases):
    done = check("--", "sh", "-c", '"$0" steps tickets; "$0" steps', cases)
    assert (done.returncode, causes()) == (0, [])
    last = done.stderr.splitlines()[-1]
    assert last.startswith("warpstep: checked 2 processes, 9 launches and 2 distinct kernels")


@pytest.mark.parametrize(
    ("host", "cause"),
    [
        ("quick_exit", "unfinished"),
        ("leaves_a_waiting_kernel", "unfinished"),
        ("unsupported", "unsupported"),
    ],
)
def test_what_was_not_checked_gives_125(warpstep, check, hosts, host, cause):
    assert check("--checks=-leak", "--", hosts, host).returncode == CANNOT
    assert causes() == [cause]
    assert warpstep("report", REPORT).returncode == CANNOT
    assert warpstep("run", "--", hosts, host).returncode == 0


def test_a_command_that_uses_no_cuda(check, cases):
    for command in (["true"], ["env", "-i", cases, "race"]):
        assert (check("--", *command).returncode, causes()) == (CANNOT, ["no-cuda"])
    assert (check("--allow-no-cuda", "--", "true").returncode, causes()) == (0, [])
    assert check("--allow-no-cuda", "--", "sh", "-c", "exit 3").returncode == 3


def test_a_process_in_the_background_is_waited_for(check, cases):
    assert check("--", "sh", "-c", '"$0" clean; "$0" race &', cases).returncode == FINDINGS


LATE = """
__global__ void nothing() {}
extern "C" int launch() { return nothing<<<1, 1>>>(), cudaDeviceSynchronize(); }
"""


def test_a_stripped_library_is_no_pass(warpstep, nvcc, cases):
    library = nvcc.text(LATE, "-shared", "-Xcompiler=-fPIC", "-Xlinker=-s")
    call = f"import ctypes; ctypes.CDLL('{library}').launch()"
    command = ["sh", "-c", '"$0" clean; "$1" -c "$2"', cases, sys.executable, call]
    done = warpstep("check", "--report", REPORT, "--", *command)
    assert (done.returncode, causes()) == (CANNOT, ["unsupported"])
    assert "is stripped" in done.stderr


def test_a_process_that_is_left_before_its_first_call_is_no_pass(warpstep, nvcc, cases):
    library = nvcc.text(LATE, "-shared", "-Xcompiler=-fPIC")
    # It tells when it has the library, and sleeps until warpstep has gone.
    call = (
        f"import ctypes, os, select; gone = os.pidfd_open(int(os.environ['WARPSTEP_ID'])); "
        f"ctypes.CDLL('{library}'); print(flush=True); select.select([gone], [], [])"
    )
    script = '"$0" clean; export WARPSTEP_ID=$PPID; ("$1" -c "$2" 2>&- &) | read -r line'
    done = warpstep(
        "check", "--report", REPORT, "--", "sh", "-c", script, cases, sys.executable, call
    )
    assert (done.returncode, causes()) == (CANNOT, ["unfinished"])
    assert "left in the background before its first CUDA call" in done.stderr


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can be another user")
def test_a_process_of_another_user_is_not_passed_over(warpstep, nvcc, cases):
    source = "#include <unistd.h>\nint main() { if (setuid(65534) == 0) cudaFree(0); }"
    done = warpstep("check", "--", "sh", "-c", '"$0" clean; "$1"; true', cases, nvcc.text(source))
    assert (done.returncode, "runs as user 65534" in done.stderr) == (CANNOT, True)


def test_a_failed_assert_is_a_finding_and_no_pass_when_left_out(check, cases):
    assert check("--", cases, "assert").returncode == FINDINGS
    assert kinds_in(REPORT) == ["assert"]
    assert (check("--checks=race", "--", cases, "assert").returncode, causes()) == (
        CANNOT,
        ["fault"],
    )


def test_a_deadlock_ends_its_own_process_only(check, cases):
    assert check("--", "sh", "-c", '"$0" deadlock; "$0" race', cases).returncode == FINDINGS
    assert (sorted(kinds_in(REPORT)), causes()) == (["deadlock", "race"], [])


def test_a_deadlock_that_is_left_out_is_no_pass(warpstep, check, cases):
    Path("rules").write_text("deadlock\n")
    done = check("--suppress", "rules", "--", "sh", "-c", '"$0" deadlock; true', cases)
    assert (done.returncode, causes()) == (FINDINGS, ["deadlock"])
    assert warpstep("report", REPORT).returncode != 0
