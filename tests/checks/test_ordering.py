"""What takes a whole program to show about the order of accesses."""

import json
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent


@pytest.mark.parametrize("arguments", [[], ["graph"]])
def test_seeds_overlap_a_dependent_launch_until_its_wait(warpstep, nvcc, arguments):
    program = nvcc(FOLDER / "overlap.cu", "-arch=compute_90")
    seen = {warpstep("run", "--seed", seed, "--", program, *arguments).stdout for seed in range(16)}
    assert seen == {"0 1\n", "1 1\n"}


def test_a_race_that_the_history_cannot_settle_is_no_pass(warpstep, nvcc, tmp_path):
    report = tmp_path / "report.json"
    program = nvcc(FOLDER / "beyond_history.cu", "-lineinfo")
    done = warpstep("check", "--report", report, "--", program, timeout=120)
    assert done.returncode == 125, done.stderr
    assert json.loads(report.read_text())["cut_short"] == ["history"]
    assert "could not tell whether the write" in done.stderr


def test_another_gpu_is_outside_device_scope(warpstep, nvcc):
    program = nvcc(FOLDER / "two_devices.cu")
    narrow = warpstep("check", "--devices", 2, "--", program)
    assert narrow.returncode == 66
    assert "__threadfence_system()" in narrow.stderr
    wide = warpstep("check", "--devices", 2, "--", program, "system")
    assert wide.returncode == 0, wide.stderr
