"""Memory that has several addresses works, and is checked across all of them."""

import json
from pathlib import Path

import pytest

from tests.shim.findings import marked_line, sole_finding

SOURCE = Path(__file__).with_name("shared_memory.cu")
MISTAKES = {
    "ordered_by_the_hosts": "race",
    "ordered_by_events": "race",
    "ordered_by_way_of_the_other": "race",
    "halves": "race",
    "mapped_twice": "race",
    "written_by_the_lender": "uninitialized",
    "mapped_and_written": "uninitialized",
    "mapped_again": "uninitialized",
    "mapped_again_twice": "uninitialized",
    "freed_last": "use-after-free",
}


@pytest.fixture(scope="module")
def program(nvcc):
    return nvcc(SOURCE, "-std=c++17", "-g", "-lineinfo", "-arch=sm_75", "-lcuda")


@pytest.mark.parametrize("command", [["run"], ["check"], ["check", "--seed", 1]], ids=str)
@pytest.mark.parametrize("case", [*MISTAKES, "atomics", "lender_dies"])
def test_correct_program_passes(warpstep, program, case, command):
    done = warpstep(*command, "--", program, case)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


@pytest.mark.parametrize(("case", "kind"), MISTAKES.items())
def test_mistake_is_found(warpstep, program, tmp_path, case, kind):
    found, _, lines = sole_finding(warpstep, tmp_path, "--", program, case)
    assert found == kind
    assert marked_line(SOURCE, "the borrower's update") in lines
    assert kind != "race" or marked_line(SOURCE, "the lender's write") in lines


def test_flags_between_processes_work_and_are_no_pass(warpstep, program, tmp_path):
    assert warpstep("run", "--", program, "flags").returncode == 0
    done = warpstep("check", "--report", tmp_path / "report.json", "--", program, "flags")
    assert (done.returncode, done.stdout) == (125, "")
    assert "only flags in memory could order them" in done.stderr
    assert json.loads((tmp_path / "report.json").read_text())["findings"] == []
