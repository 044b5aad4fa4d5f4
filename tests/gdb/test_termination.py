"""SIGTERM ends warpstep, whatever gdb and the program are doing."""

import os
import signal
import subprocess

import pytest

from tests.gdb.driver import PROGRAMS, child_of, connected, line_of, read_until, started, stub

SPIN = f"scenes.cu:{line_of(PROGRAMS / 'scenes.cu', 'spin_start')}"


def assert_terminates(process):
    os.kill(child_of(process), signal.SIGTERM)
    assert process.wait(60) in (-signal.SIGTERM, 128 + signal.SIGTERM)


def test_while_waiting_for_gdb(warpstep, tour):
    with stub(warpstep, "debug", "--", tour) as server:
        assert_terminates(server.process)
        assert server.finish().stdout == ""


@pytest.mark.parametrize("verb", ["debug", "run"])
@pytest.mark.parametrize("state", ["stopped", "running", "stepping", "frozen"])
def test_with_gdb_attached(warpstep, gdb, scenes, tmp_path, verb, state):
    report = tmp_path / "report.json"
    with (
        stub(warpstep, verb, "--report", report, "--", scenes, "spin") as server,
        connected(gdb, server.port, scenes) as session,
    ):
        if verb == "debug":
            session(f"tbreak {SPIN}")
            session("continue")
        if state in ("running", "stepping"):
            session.send("echo going\\n\n" + ("continue" if state == "running" else "next 1000000"))
            read_until(session.process.stdout, "going")
        if state == "frozen":
            session.signal(signal.SIGSTOP)
        assert_terminates(server.process)
    assert "interrupted" in report.read_text()


@pytest.mark.parametrize("commands", [[], ["continue"]], ids=["before the end", "after it"])
def test_under_a_gdb_that_does_not_listen(warpstep, tour, commands):
    options = [f"--ex={each}" for each in [*commands, "shell echo frozen; kill -STOP $PPID"]]
    with started([warpstep, "gdb", *options, "--", tour], subprocess.STDOUT) as process:
        read_until(process.stdout, "frozen")
        assert_terminates(process)


def test_while_its_own_output_is_blocked(warpstep, tmp_path):
    """Nothing ever reads the report."""
    os.mkfifo(tmp_path / "report")
    command = [warpstep, "run", "--report", tmp_path / "report", "--", "./missing"]
    with started(command, subprocess.STDOUT) as process:
        read_until(process.stdout, "cannot run")
        assert_terminates(process)
