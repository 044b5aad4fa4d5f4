"""`warpstep gdb` on each kind of target, and how debugged runs end."""

import json
import re
from pathlib import Path

import pytest

from tests.cli.support import CANNOT, FINDINGS, HERE, batch, line_of
from tests.support.tools import run


def test_the_status_is_gdbs(warpstep, cases):
    done = warpstep("gdb", *batch("continue", "quit 5"), "--", cases, "steps", "fail")
    assert done.returncode == 5
    assert "value 58, bias 5" in done.stdout
    assert "exited with code 03" in done.stdout


def test_the_command_that_explore_prints_stops_at_the_finding(warpstep, cases):
    warpstep("explore", "--report", "r.json", "--", cases, "adjacent")
    command = json.loads(Path("r.json").read_text())["explorations"][0]["failure"]["gdb_command"]
    done = run("sh", "-c", command.replace(" -- ", " --batch --ex continue --ex bt -- "))
    assert re.search(rf"#0 .*adjacent.*cases.cu:{line_of('interleaved')}", done.stdout)


def test_a_capture_shows_its_own_source_and_leaves_no_file(warpstep, tmp_path):
    commands = batch("break cases.cu:67", "continue", "info source")
    capture = HERE / "data/version1.capture"
    done = warpstep("gdb", capture, *commands, env={"TMPDIR": str(tmp_path)})
    assert "if (values[0] > limit) values[32] = 0;" in done.stdout
    assert f"Located in {tmp_path}/" in done.stdout
    assert list(tmp_path.iterdir()) == []


def test_a_ptx_file_runs_to_its_end_and_writes_its_output(warpstep, kernels):
    launch = ["--kernel", "tickets", "--grid", "2", "--block", "1", "--arg", "out:8:out"]
    done = warpstep(
        "gdb", kernels, *batch("break tickets", "continue", "delete", "continue"), *launch
    )
    assert "Breakpoint 1, " in done.stdout
    assert Path("out").read_bytes() == bytes([0, 0, 0, 0, 1, 0, 0, 0])


def test_a_deadlock_stops_in_gdb_and_can_be_rewound(warpstep, cases):
    commands = batch("continue", "reverse-continue", "set var *flag = 1", "continue")
    done = warpstep("gdb", *commands, "--", cases, "deadlock")
    assert "exited normally" in done.stdout


def test_a_deadlock_ends_a_run_that_no_gdb_attached_to(warpstep, cases):
    assert warpstep("run", "--port", "0", "--", cases, "deadlock").returncode == FINDINGS


def test_nothing_to_debug_and_no_gdb(warpstep, cases):
    done = warpstep("gdb", "--", "true")
    assert done.returncode == CANNOT
    assert "nothing to debug" in done.stderr
    done = warpstep("gdb", "--gdb", "./missing", "--", cases, "clean")
    assert done.returncode == CANNOT
    assert "install gdb" in done.stderr


@pytest.mark.parametrize("verb", [["gdb", "--batch"], ["debug"], ["run", "--port", "0"]])
def test_refused_ptrace_is_explained(warpstep, cases, compiler, verb):
    denied = compiler("g++")(HERE / "deny_ptrace.c")
    done = run(denied, warpstep, *verb, "--", cases, "steps")
    assert (done.returncode, done.stdout) == (CANNOT, "")
    assert "needs ptrace" in done.stderr


def test_a_capture_needs_no_ptrace(warpstep, compiler):
    capture = HERE / "data/version1.capture"
    done = run(compiler("g++")(HERE / "deny_ptrace.c"), warpstep, "gdb", capture, *batch("bt"))
    assert "#0  step" in done.stdout


@pytest.mark.parametrize(
    ("options", "case", "said"),
    [
        (["--check"], "race", "warpstep: race:"),
        ([], "deadlock", "warpstep: deadlock:"),
        ([], "fault", "illegal global address"),
    ],
)
def test_what_stops_gdb_is_said_once(warpstep, cases, options, case, said):
    done = warpstep("gdb", *options, *batch("continue"), "--", cases, case)
    assert "received signal" in done.stdout
    assert (done.stdout + done.stderr).count(said) == 1


@pytest.mark.parametrize("flags", [["-G"], ["-Xcompiler", "-O2"]])
def test_mains_arguments_are_right_at_the_first_stop(warpstep, nvcc, flags):
    source = "__global__ void k() {}\nint main(int argc, char** argv) {\n"
    source += "if (argc < 9) return argv[0][0] == 0;\nk<<<1, 1>>>(); }"
    commands = batch("print argc", "print argv[2]")
    done = warpstep("gdb", *commands, "--", nvcc.text(source, "-g", *flags), "one", "two")
    assert re.search(r'\$1 = 3\n\$2 = \w+ "two"', done.stdout), done.stdout
