"""--record, and captures as targets."""

from pathlib import Path

import pytest

from tests.cli.support import CANNOT, FINDINGS, HERE, TIMEOUT, findings_in, kinds_in

CAPTURE, FIRST, SECOND = Path("bug.capture"), Path("first.json"), Path("second.json")
VERSION_1 = HERE / "data/version1.capture"


@pytest.mark.parametrize("case", ["race", "uninitialized", "deadlock"])
def test_a_capture_repeats_the_findings(warpstep, cases, case):
    warpstep("check", "--record", CAPTURE, "--report", FIRST, "--", cases, "steps", case)
    assert warpstep("check", CAPTURE, "--report", SECOND).returncode == FINDINGS
    assert findings_in(SECOND) == findings_in(FIRST)


def test_the_failing_launch_is_saved_as_it_began(warpstep, cases):
    """It follows pointers in memory and to a variable, and changes both before it fails."""
    original = warpstep("check", "--record", CAPTURE, "--report", FIRST, "--", cases, "overrun")
    assert "recorded launch 3 (step)" in original.stderr
    replay = warpstep("check", CAPTURE, "--report", SECOND)
    assert replay.stdout == original.stdout.splitlines(keepends=True)[2] == "value 18, bias 4\n"
    assert findings_in(SECOND)[0]["locations"] == findings_in(FIRST)[0]["locations"]


def test_a_capture_from_run_knows_what_was_unwritten(warpstep, cases):
    assert warpstep("run", "--record", CAPTURE, "--", cases, "uninitialized").returncode == 0
    warpstep("check", CAPTURE, "--report", FIRST)
    assert kinds_in(FIRST) == ["uninitialized"]


def test_a_chosen_launch(warpstep, cases):
    choice = ["--kernel", "step", "--launch", "2"]
    assert (
        warpstep("run", "--record", CAPTURE, *choice, "--", cases, "race", "steps").returncode == 0
    )
    assert warpstep("run", CAPTURE).stdout == "value 5, bias 3\n"


def test_a_launch_that_never_came_keeps_the_old_file(warpstep, cases):
    CAPTURE.write_text("old")
    done = warpstep("run", "--record", CAPTURE, "--launch", "9", "--", cases, "steps")
    assert done.returncode == CANNOT
    assert "there was no launch 9" in done.stderr
    assert [path.read_text() for path in Path().iterdir()] == ["old"]


def test_a_fault_and_a_timeout_are_recorded(warpstep, cases):
    warpstep("run", "--record", CAPTURE, "--", cases, "steps", "fault")
    assert warpstep("run", CAPTURE).returncode == 1
    warpstep("run", "--record", CAPTURE, "--timeout", "3", "--", cases, "steps", "endless")
    assert warpstep("run", CAPTURE, "--timeout", "0.2").returncode == TIMEOUT


@pytest.mark.parametrize("seed", [0, 1, 2, 3])
def test_a_racy_program_repeats_on_every_vector_path_and_from_its_capture(warpstep, cases, seed):
    flags = Path("/proc/cpuinfo").read_text().split()
    paths = ["portable"] + ["avx2"] * ("avx2" in flags) + ["avx512"] * ("avx512vl" in flags)
    program = ["--seed", str(seed), "--record", CAPTURE, "--", cases, "tickets", "race"]
    seen = set()
    for path in paths:
        for target in (program, program, [CAPTURE]):
            done = warpstep("check", "--report", FIRST, *target, env={"WARPSTEP_VECTOR_ISA": path})
            seen.add((done.stdout[done.stdout.index("thread") :], FIRST.read_text()))
    assert len(seen) == 1
    assert kinds_in(FIRST) == ["race"]


def test_explore_records_the_failing_schedule(warpstep, cases):
    warpstep("explore", "--record", CAPTURE, "--report", FIRST, "--", cases, "tickets", "adjacent")
    assert warpstep("check", CAPTURE, "--report", SECOND).returncode == FINDINGS
    assert findings_in(SECOND) == findings_in(FIRST)
    assert warpstep("check", "--seed", "0", CAPTURE).returncode == 0
    assert warpstep("explore", CAPTURE).returncode == FINDINGS


def test_version_1_still_runs_and_brings_its_source(warpstep):
    done = warpstep("check", VERSION_1, env={"PATH": ""})
    assert done.returncode == FINDINGS
    assert done.stdout == "value 18, bias 4\n"
    assert "if (values[0] > limit) values[32] = 0;" in done.stderr


def test_damaged_and_newer_files_are_refused(warpstep):
    good = VERSION_1.read_bytes()
    cuts = [good[:length] for length in (1, 8, 12, 40, len(good) // 2, len(good) - 1)]
    places = (5, 12, 20, len(good) // 3, len(good) - 200, len(good) - 1)
    flips = [good[:at] + bytes([good[at] ^ 0x10]) + good[at + 1 :] for at in places]
    for bad in [*cuts, *flips, good + b"\0"]:
        CAPTURE.write_bytes(bad)
        done = warpstep("run", CAPTURE)
        assert (done.returncode, done.stdout) == (CANNOT, "")
        assert "truncated or damaged" in done.stderr
    CAPTURE.write_bytes(good[:8] + b"\3" + good[9:])
    assert "install a newer one" in warpstep("run", CAPTURE).stderr


def test_a_program_that_poses_as_a_capture_is_not_run(warpstep):
    CAPTURE.write_text("#!/bin/sh\ntouch ran\n")
    CAPTURE.chmod(0o755)
    assert warpstep("run", f"./{CAPTURE}").returncode == CANNOT
    assert not Path("ran").exists()
