"""Pinned and managed memory starts unwritten, and a pageable upload may still be under way."""

from pathlib import Path

import pytest

from tests.shim.findings import marked_line, sole_finding

SOURCE = Path(__file__).with_name("host_writes.cu")
UNWRITTEN = [
    "touched_page",
    "evicted_page",
    "filled_by_a_system_call",
    "filled_by_the_device",
    "copied_from_pinned_memory",
]
OTHERS = ["written_from_the_start", "written_while_the_kernel_runs", "large_upload", "small_upload"]


@pytest.fixture(scope="module")
def program(nvcc):
    return nvcc(SOURCE, "-std=c++17", "-g", "-lineinfo", "-arch=sm_75")


@pytest.mark.parametrize("case", UNWRITTEN + OTHERS)
def test_correct_program_passes(warpstep, program, case):
    done = warpstep("check", "--", program, case)
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


@pytest.mark.parametrize("case", UNWRITTEN)
def test_unwritten_bytes_are_found(warpstep, program, tmp_path, case):
    kind, _, lines = sole_finding(warpstep, tmp_path, "--", program, case)
    assert (kind, lines[0]) == ("uninitialized", marked_line(SOURCE, "the use"))


@pytest.mark.parametrize(("errs", "status"), [([], 0), (["errs"], 66)])
def test_capture_knows_which_pages_were_touched(warpstep, program, tmp_path, errs, status):
    capture = tmp_path / "capture"
    warpstep("run", "--record", capture, "--", program, "touched_page", *errs)
    assert warpstep("check", capture).returncode == status


@pytest.mark.parametrize(
    ("case", "options"), [("large_upload", []), ("small_upload", ["--checks=+strict"])]
)
def test_overtaken_upload_is_found(warpstep, program, tmp_path, case, options):
    kind, _, lines = sole_finding(warpstep, tmp_path, *options, "--", program, case)
    assert kind == "race"
    assert marked_line(SOURCE, "the upload") in lines
