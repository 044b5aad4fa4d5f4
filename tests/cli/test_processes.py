"""Streams, signals and exit statuses are the program's, and nothing outlives warpstep."""

import fcntl
import json
import os
import pty
import re
import select
import signal
import struct
import subprocess
import termios
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.cli.support import FINDINGS, TIMEOUT, kinds_in, line_of


@contextmanager
def started(*command, **options):
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, text=True, start_new_session=True, **options
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def watch(process):
    """Reads a process id from the output, and gives a test of whether that process ends."""
    descriptor = os.pidfd_open(int(process.stdout.readline()))
    return lambda: bool(select.select([descriptor], [], [], 60)[0])


def test_streams_arguments_and_status(warpstep):
    script = 'cat; printf "[%s]" "$@"; echo oops >&2; exit 7'
    done = warpstep("run", "--", "sh", "-c", script, "sh", "--help", "--", "", "a b", stdin="in\n")
    assert (done.returncode, done.stdout, done.stderr) == (7, "in\n[--help][--][][a b]", "oops\n")


def test_the_program_inherits_no_descriptor_or_blocked_signal(warpstep):
    for command in (["ls", "/proc/self/fd"], ["grep", "SigBlk", "/proc/self/status"]):
        alone = subprocess.run(command, capture_output=True, text=True, check=True)
        assert warpstep("run", "--", *command).stdout == alone.stdout


def test_no_library_is_loaded_from_the_current_folder(warpstep):
    Path("libzstd.so.1").write_text("not a library")
    assert warpstep("--version").returncode == 0


def test_death_by_signal_is_passed_up(warpstep, cases):
    assert warpstep("run", "--", cases, "clean", "abort").returncode == -signal.SIGABRT


@pytest.mark.parametrize("name", ["TERM", "INT", "HUP", "USR1"])
def test_signals_reach_the_program(warpstep, name):
    script = f"trap 'exit 9' {name}; echo ready; while :; do sleep 0.05; done"
    with started(warpstep, "run", "--", "sh", "-c", script) as process:
        process.stdout.readline()
        process.send_signal(signal.Signals[f"SIG{name}"])
        assert process.wait(60) == 9


@pytest.mark.parametrize("victim", ["warpstep", "group", "program"])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGINT])
def test_nothing_is_left_behind(warpstep, cases, tmp_path, victim, number):
    script = 'echo $$; setsid sleep 600 & echo $!; "$0" clean ready endless & wait'
    env = {**os.environ, "TMPDIR": str(tmp_path)}
    with started(warpstep, "run", "--", "sh", "-c", script, cases, env=env) as process:
        program = int(process.stdout.readline())
        ends = [watch(process), watch(process)]
        os.kill(
            {"warpstep": process.pid, "group": -process.pid, "program": program}[victim], number
        )
        assert process.wait(60) == -number
        assert all(has_ended() for has_ended in ends)
    assert list(tmp_path.iterdir()) == []


def descendants(process):
    lists = Path(f"/proc/{process}/task").glob("*/children")
    children = [int(word) for each in lists for word in each.read_text().split()]
    return children + [inner for child in children for inner in descendants(child)]


@pytest.mark.parametrize("victim", ["warpstep", "program"])
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
@pytest.mark.parametrize("verb", ["explore", "gdb"])
def test_no_helper_or_its_file_is_left_behind(warpstep, cases, tmp_path, verb, victim, number):
    """gdb lists the PTX from a temporary folder, and holds the program through gdbserver."""
    options = {"gdb": "--source=ptx --batch --ex=continue", "explore": "--jobs=1 --cut-runs=0"}
    Path("temporary").mkdir()
    os.mkfifo("ready")
    command = ["sh", "-c", 'exec "$0" clean ready endless >ready', cases]
    env = {**os.environ, "TMPDIR": str(tmp_path / "temporary")}
    with (
        started(warpstep, verb, *options[verb].split(), "--", *command, env=env) as process,
        open("ready") as out,
    ):
        program = int(out.readline())
        ends = [os.pidfd_open(each) for each in descendants(process.pid)]
        assert len(ends) >= 3
        os.kill(process.pid if victim == "warpstep" else program, number)
        process.wait(60)
        assert all(select.select([end], [], [], 60)[0] for end in ends)
    assert list(Path("temporary").iterdir()) == []


def test_a_daemon_outlives_a_normal_end(warpstep):
    daemon = int(warpstep("run", "--", "sh", "-c", "sleep 600 >&- 2>&- & echo $!").stdout)
    assert "State:\tZ" not in Path(f"/proc/{daemon}/status").read_text()
    os.kill(daemon, signal.SIGKILL)


def test_timeout_says_where_each_warp_stands(warpstep, cases):
    done = warpstep("run", "--timeout", "3", "--report", "r.json", "--", cases, "endless")
    assert done.returncode == TIMEOUT
    assert re.search(rf"warp 0: running at .*cases.cu:{line_of('endless loop')}", done.stderr)
    barrier = line_of("endless barrier")
    assert re.search(rf"warp 1: waiting at barrier 0 at .*cases.cu:{barrier}", done.stderr)
    assert '"timeout"' in Path("r.json").read_text()


def test_timeout_without_cuda(warpstep):
    assert warpstep("run", "--timeout", "0.1", "--", "sleep", "600").returncode == TIMEOUT


@pytest.mark.parametrize("verb", ["run", "check", "explore"])
def test_a_deadlock_ends_every_verb(warpstep, cases, verb):
    done = warpstep(verb, "--report", "r.json", "--", cases, "deadlock")
    assert done.returncode == FINDINGS
    assert f"cases.cu:{line_of('deadlock')}" in done.stderr
    assert kinds_in(Path("r.json")) == ["deadlock"]


def test_a_fault_is_explained_and_left_to_the_program(warpstep, cases):
    done = warpstep("run", "--", cases, "fault")
    assert done.returncode == 0
    assert "cudaErrorIllegalAddress" in done.stdout
    assert f"cases.cu:{line_of('race read')}" in done.stderr


@pytest.mark.parametrize(("case", "cause"), [("assert", "fault"), ("abort", "signal")])
def test_a_run_that_ends_early_is_not_called_clean(warpstep, cases, case, cause):
    done = warpstep("check", "--checks=race", "--report", "r.json", "--", cases, "clean", case)
    assert done.returncode != 0
    assert f"no findings in a run that was cut short ({cause})" in done.stderr
    assert json.loads(Path("r.json").read_text())["cut_short"] == [cause]
    sarif = json.loads(warpstep("report", "--format", "sarif", "r.json").stdout)
    assert sarif["runs"][0]["invocations"][0]["executionSuccessful"]


@contextmanager
def on_terminal(*command, rows=24):
    """Gives the process, the terminal, and a reader of its text up to a pattern."""
    terminal, its_end = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", rows, 80, 0, 0))

    def read_until(pattern):
        seen = b""
        while not re.search(pattern, seen):
            assert select.select([terminal], [], [], 60)[0], seen
            seen += os.read(terminal, 4096)
        return seen

    streams = {"stdin": its_end, "stdout": its_end, "stderr": its_end}
    env = {**os.environ, "TERM": "xterm"}
    with subprocess.Popen(["setsid", "--ctty", *command], env=env, **streams) as process:
        try:
            yield process, terminal, read_until
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("verb", "shown"), [("run", rb"0/1 blocks.*endless"), ("explore", rb"0/100 schedules")]
)
def test_progress_and_ctrl_c_on_a_terminal(warpstep, cases, verb, shown):
    with on_terminal(warpstep, verb, "--", cases, "endless") as (process, terminal, read_until):
        read_until(shown)
        os.write(terminal, b"\x03")
        assert process.wait(60) == -signal.SIGINT
        assert b"\r\033[K" in os.read(terminal, 65536)


def test_the_progress_line_stays_out_of_captured_output(warpstep, cases):
    with on_terminal(warpstep, "explore", "--", cases, "race") as (_, _, read_until):
        assert b"\\x1b" not in read_until(b"Repeat it")


def test_gdb_connects_without_paging(warpstep, cases):
    command = [warpstep, "gdb", "--ex", "print 1", "--", cases, "race"]
    with on_terminal(*command, rows=10) as (_, _, read_until):
        assert b"<RET>" not in read_until(rb"\(gdb\)|<RET>")
