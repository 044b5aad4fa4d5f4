"""Breakpoints hit in every process of the command."""

import re

import pytest

from tests.gdb.driver import PROGRAMS, connected, line_of, stub

SOURCE = PROGRAMS / "workers.cu"
MARK, JOINED, WORKED = (
    f"workers.cu:{line_of(SOURCE, tag)}" for tag in ("mark", "joined", "worked")
)


@pytest.fixture(scope="session")
def workers(nvcc):
    return nvcc(SOURCE, "-g", "-G")


@pytest.fixture
def debug(warpstep, gdb):
    def run(commands, *command):
        options = [f"--ex={each}" for each in commands]
        done = warpstep("gdb", "--gdb", gdb, "--batch", *options, "--", *command)
        assert "internal-error" not in done.stderr, done.stderr
        return done.stdout + done.stderr

    return run


def printed(text):
    return [int(value) for value in re.findall(r"^\$\d+ = (\d+)$", text, re.M)]


def test_each_forked_worker_stops_and_then_the_parent(debug, workers):
    commands = [f"break {MARK} if threadIdx.x == 7", *["continue", "print value"] * 4, "continue"]
    text = debug(commands, workers, "fork")
    assert sorted(printed(text)[:3]) + printed(text)[3:] == [107, 207, 307, 907], text
    assert "0 failures" in text
    assert re.search(r"Inferior 1 .* exited normally", text)


def test_a_condition_picks_one_worker_which_steps_both_ways(debug, workers):
    commands = [f"break {MARK} if worker == 2 && threadIdx.x == 3", f"break {JOINED}", "continue"]
    commands += ["delete 1", "next", "print out[3]", "reverse-next", "print out[3]"]
    commands += ["continue", "print failures"]
    text = debug(commands, workers, "fork")
    assert printed(text) == [203, 0, 0], text


def test_a_workers_host_code_stops_too(debug, workers):
    text = debug([f"break {WORKED}", "continue", "print last"], workers, "one")
    assert printed(text) == [131], text


def test_a_program_that_the_first_one_runs(debug, workers):
    commands = [f"break {MARK} if threadIdx.x == 1", *["continue", "print value"] * 3]
    assert printed(debug(commands, workers, "exec")) == [1, 101, 901]


def test_programs_that_a_script_runs_in_turn(debug, workers):
    commands = ["break mark", *["continue", "print worker"] * 3, "continue"]
    text = debug(commands, "sh", "-c", 'for n in 4 5 6; do "$0" alone $n; done', workers)
    assert printed(text) == [4, 5, 6], text
    assert text.count("exited normally") == 3


def test_break_on_launch_holds_for_workers(debug, workers):
    commands = ["set cuda break_on_launch application", "continue", "print worker"]
    assert printed(debug(commands, workers, "one")) == [1]


@pytest.mark.parametrize("setting", ["follow-fork-mode child", "detach-on-fork off"])
def test_gdb_may_hold_on_to_the_child_itself(debug, workers, setting):
    commands = [f"set {setting}", f"break {MARK} if threadIdx.x == 5", "continue", "print value"]
    text = debug(commands, workers, "one")
    assert printed(text) == [105], text


def test_the_views_follow_the_selected_inferior(debug, workers):
    views = ["info cuda kernels", "inferior 1", "info cuda kernels"]
    text = debug(["break mark", "continue", *views], workers, "one")
    assert re.search(r"running .* mark.*No kernel is running", text, re.S), text


def test_a_plain_gdb_that_reads_files_through_the_connection(warpstep, gdb, workers):
    command = ["sh", "-c", '"$0" alone 4; "$0" alone 5', workers]
    with stub(warpstep, "debug", "--", *command) as server, connected(gdb, server.port) as session:
        session("set sysroot target:")
        session(f"break {MARK} if worker == 5")
        assert "exited normally" in session("continue")
        session("inferior 2")
        assert "worker=5" in session("continue")
        assert "main" in session("thread apply all bt")


def test_a_process_that_no_gdb_gets_is_named(warpstep, gdb, workers):
    with stub(warpstep, "debug", "--", workers, "one") as server:
        with connected(gdb, server.port) as session:
            session("detach")
        assert "stops at no breakpoint" in server.finish().stderr
