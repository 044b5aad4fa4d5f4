"""Polling, threads, forks and exits: the cases of host_side.cu, which checks its own results."""

import json
from pathlib import Path

import pytest

SOURCE = Path(__file__).with_name("host_side.cu")


@pytest.fixture(scope="module")
def program(nvcc):
    return nvcc(SOURCE, "-std=c++17", "-g", "-lineinfo", "-arch=sm_75")


@pytest.mark.parametrize("command", [["run"], ["run", "--seed", 3], ["check"]], ids=str)
@pytest.mark.parametrize(
    "case",
    [
        "poll_pinned",
        "poll_registered_stack",
        "poll_written_value",
        "registered_neighbours",
        "large_copies",
        "many_launches",
        "rescue_by_thread",
        "forks",
        "exhaust_memory",
        "double_buffering",
        "compressible_memory",
        "edit_cloned_graph",
    ],
)
def test_case_holds(warpstep, program, case, command):
    done = warpstep(*command, "--", program, case)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


def test_exit_finishes_the_work_that_can_finish(warpstep, program):
    done = warpstep("run", "--", program, "exit_without_waiting")
    assert (done.returncode, done.stdout) == (0, "hello 7\n")


def test_reset_clears_a_fault(warpstep, program):
    done = warpstep("run", "--", program, "reset_after_fault")
    assert (done.returncode, done.stdout) == (0, "hello 8\n")


def test_deadlock_is_found_while_another_thread_only_joins(warpstep, program):
    done = warpstep("run", "--", program, "deadlock_in_thread")
    assert done.returncode == 66
    assert "deadlock" in done.stderr


def test_each_device_has_its_own_variables(warpstep, program):
    done = warpstep("run", "--devices", 3, "--", program, "several_devices")
    assert done.stdout == "device 0 saw 1\ndevice 1 saw 2\ndevice 2 saw 3\n"


@pytest.mark.parametrize(
    ("options", "expected"), [([], "sm_90, 232448"), (["--arch", "sm_86"], "sm_86, 101376")]
)
def test_properties_follow_the_architecture(warpstep, program, options, expected):
    done = warpstep("run", *options, "--", program, "properties")
    assert done.stdout == f"{expected} bytes shared\n"


def test_unsupported_call_is_named_once(warpstep, program):
    done = warpstep("run", "--", program, "unsupported_call")
    assert (done.returncode, done.stdout) == (0, "")
    assert done.stderr.count("cudaArrayGetMemoryRequirements") == 1


def test_blocking_launch_gives_its_own_fault(warpstep, program):
    for setting, code in ("0", "0\n"), ("1", "700\n"):
        env = {"CUDA_LAUNCH_BLOCKING": setting}
        assert warpstep("run", "--", program, "fault_at_launch", env=env).stdout == code


@pytest.mark.parametrize(
    ("case", "mark"),
    [
        ("double_buffering", "the race"),
        ("refill_too_early", "the early write"),
        ("read_small_result_too_early", "the early read"),
        ("overwrite_small_fill", "the write beside a fill"),
    ],
)
def test_host_race_is_found_after_harmless_accesses(warpstep, program, tmp_path, case, mark):
    report = tmp_path / "report.json"
    warpstep("check", "--report", report, "--", program, case, env={"PEEK": "1"})
    (finding,) = json.loads(report.read_text())["findings"]
    marked = SOURCE.read_text().partition(f"// {mark}")[0].count("\n") + 1
    assert finding["kind"] == "race"
    assert marked in [place["line"] for place in finding["locations"]]


def test_work_that_a_fault_has_ended_races_with_nothing(warpstep, program, tmp_path):
    report = tmp_path / "report.json"
    warpstep("check", "--report", report, "--", program, "touch_after_fault")
    kinds = {each["kind"] for each in json.loads(report.read_text())["findings"]}
    assert "out-of-bounds" in kinds and "race" not in kinds
