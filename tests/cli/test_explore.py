"""`explore`, and its shards."""

import json
import shutil
from pathlib import Path

import pytest

from tests.cli.support import CANNOT, FINDINGS, TIMEOUT, findings_in, kinds_in
from tests.support.tools import run

REPORT = Path("report.json")


def exploration_in(report):
    (exploration,) = json.loads(report.read_text())["explorations"]
    return exploration


def test_the_lowest_failing_seed_and_the_commands_that_repeat_it(warpstep, cases):
    program = shutil.copy(cases, "it's a $program")
    target = ["--checks", "-leak", "--", f"./{program}", "adjacent", "leak"]
    done = warpstep("explore", "--report", REPORT, *target)
    assert (done.returncode, done.stdout) == (FINDINGS, "")
    failure = exploration_in(REPORT)["failure"]
    statuses = [warpstep("check", "--seed", n, *target).returncode for n in range(failure["seed"])]
    assert set(statuses) == {0}
    assert failure["switches_left"] <= 2 < failure["switches"]
    for name in ("check_command", "cut_command"):
        assert failure[name] in done.stderr
        again = run("sh", "-c", failure[name].replace(" -- ", " --report again.json -- "))
        assert again.returncode == FINDINGS
        assert kinds_in(Path("again.json"))[0] == findings_in(REPORT)[0]["kind"]
    assert failure["gdb_command"] in done.stderr


def test_jobs_change_nothing(warpstep, cases):
    reports = set()
    for jobs in (1, 5):
        warpstep("explore", "--jobs", jobs, "--report", REPORT, "--", cases, "tickets", "adjacent")
        reports.add(REPORT.read_text())
    assert len(reports) == 1


@pytest.mark.parametrize(("case", "differs"), [("steps", False), ("tickets", True)])
def test_output_is_captured_and_compared(warpstep, cases, case, differs):
    done = warpstep("explore", "--schedules", "12", "--", cases, case)
    assert (done.returncode, done.stdout) == (0, "")
    assert "passes under 12 schedules" in done.stderr
    assert ("the output differs" in done.stderr) == differs


@pytest.mark.parametrize(
    ("case", "status", "reason"),
    [("fail", 3, "exit status 3"), ("abort", 134, "signal 6")],
)
def test_failures_that_are_no_findings(warpstep, cases, case, status, reason):
    done = warpstep("explore", "--report", REPORT, "--", cases, "steps", case)
    assert done.returncode == warpstep("report", REPORT).returncode == status
    assert f"seed 0 fails with {reason}" in done.stderr
    assert "value 1, bias 2" in done.stderr


def test_timeout_and_a_missing_program(warpstep):
    assert warpstep("explore", "--timeout", "0.1", "--", "sleep", "600").returncode == TIMEOUT
    done = warpstep("explore", "--", "./missing")
    assert done.returncode == CANNOT
    assert "cannot run ./missing" in done.stderr


EXPLORE = "explore --allow-no-cuda --schedules 6"


@pytest.mark.parametrize("source", ["cat lines |", "<lines"])
@pytest.mark.parametrize("wanted", [0, 10, 100_000, 300_000])
def test_every_schedule_gets_stdin_and_the_rest_is_left(warpstep, source, wanted):
    text = "".join(f"{n:9}\n" for n in range(30_000))
    Path("lines").write_text(text)
    Path("start").write_text(text[:wanted])
    reader = f"head -c {wanted} | cmp - start" if wanted < len(text) else "cmp - start"
    both = f"""sh -c '"$0" {EXPLORE} -- sh -c "{reader}" && cat' "$0" """
    done = run("sh", "-c", f"{source} {both}", warpstep)
    assert (done.returncode, done.stdout == text[wanted:]) == (0, True), done.stderr


def test_a_program_that_writes_files_runs_one_at_a_time(warpstep):
    script = "mkdir lock && echo >> runs && sleep 0.02 && rmdir lock"
    done = warpstep(*EXPLORE.split(), "--jobs", "3", "--", "sh", "-c", script)
    assert (done.returncode, Path("runs").read_text()) == (0, "\n" * 6)


def test_a_failure_among_others_is_tried_again_alone(warpstep):
    Path("lock").touch()
    done = warpstep(*EXPLORE.split(), "--jobs", "3", "--", "flock", "-n", "lock", "sleep", "0.2")
    assert (done.returncode, "fails" in done.stderr) == (0, False), done.stderr
    assert "disturb each other" in done.stderr


def test_no_seed_is_blamed_for_what_an_earlier_run_left(warpstep):
    done = warpstep(*EXPLORE.split(), "--", "mkdir", "results")
    assert (done.returncode, "Repeat it" in done.stderr) == (CANNOT, False)
    assert "left behind" in done.stderr


@pytest.mark.parametrize("first", [0, 1])
@pytest.mark.parametrize("case", ["tickets", "tickets adjacent"])
def test_shards_merge_into_what_one_run_gives(warpstep, cases, case, first):
    target = ["--schedules", "14", "--", cases, *case.split()]
    whole = warpstep("explore", "--report", REPORT, *target)
    shards = [f"{i}.json" for i in range(first, first + 3)]
    for i, shard in enumerate(shards, first):
        warpstep("explore", "--shard", f"{i}/3", "--report", shard, *target)
    for order in (shards, [*reversed(shards), shards[0]]):
        merged = warpstep("report", "--format", "json", *order)
        assert (merged.returncode, merged.stdout) == (whole.returncode, REPORT.read_text())
    partial = warpstep("report", *shards[1:])
    assert ("2 of the 3 shards" in partial.stdout, partial.returncode != 0) == (True, True)
