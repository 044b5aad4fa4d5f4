"""The history's budget, races between kernels, and running again."""

import os
import re
import shutil

import pytest

from tests.cli.support import HERE, batch
from tests.gdb.driver import PROGRAMS, connected, line_of, stub
from tests.support.tools import run

LONG_RUN = PROGRAMS / "long_run.cu"
as_root = pytest.mark.skipif(os.geteuid() != 0, reason="only root can mount a small disk")


@pytest.fixture(scope="session")
def past(nvcc):
    return nvcc(PROGRAMS / "past.cu", "-g", "-G")


def values_written(warpstep, nvcc, folder, *options, limits=()):
    commands = [
        f"break {line_of(LONG_RUN, 'end')}",
        "continue",
        "cuda history words[5]",
        "continue",
    ]
    program = nvcc(LONG_RUN, "-g", "-lineinfo")
    arguments = ["gdb", *options, *batch(*commands), "--", program]
    done = run(*limits, warpstep, *arguments, env={"TMPDIR": str(folder)})
    assert "exited normally" in done.stdout, done.stderr
    assert list(folder.iterdir()) == []
    expected = [0]
    for _ in range(60):
        expected.append(((expected[-1] + 5) * 2654435761 + 1) % 2**32)
    values = [int(value) for value in re.findall(r"^launch .* (\d+)$", done.stdout, re.M)]
    assert values == expected[::-1][: len(values)]
    return values, done.stdout


def test_what_memory_cannot_hold_goes_to_disk(warpstep, nvcc, tmp_path):
    values, text = values_written(warpstep, nvcc, tmp_path, "--history-memory", "16")
    assert len(values) == 60
    assert "nothing wrote it before" in text


@pytest.mark.parametrize("is_disk_full", [False, pytest.param(True, marks=as_root)])
def test_past_the_budget_gdb_says_how_far_it_reaches(warpstep, nvcc, tmp_path, is_disk_full):
    options = ["--history-memory", "16", *([] if is_disk_full else ["--history-disk", "4"])]
    small_disk = 'mount -t tmpfs -o size=24m tmpfs "$TMPDIR" && exec "$@"'
    limits = ["unshare", "--mount", "sh", "-c", small_disk, "sh"] if is_disk_full else []
    values, text = values_written(warpstep, nvcc, tmp_path, *options, limits=limits)
    assert 0 < len(values) < 60
    assert f"reaches back only to launch {61 - len(values)} " in text


def test_the_other_access_may_be_in_another_kernel(warpstep, nvcc):
    program = nvcc(HERE / "runs.cu", "-g", "-G")
    commands = batch("continue", "cuda other-access", "bt")
    done = warpstep("gdb", "--check", *commands, "--", program, "streams")
    assert re.search(r"^#0 .*produce", done.stdout, re.M)


def test_run_keeps_the_seed_breakpoints_and_settings(warpstep, past, gdb):
    stop = ["break fill", "continue", "print blockIdx.x * 100 + threadIdx.x"]
    again = ["run", stop[-1], "delete", "set cuda break_on_nan on", "run 'a b'", "continue"]
    done = warpstep("gdb", "--gdb", gdb, "--seed", "5", *batch(*stop, *again, "run"), "--", past)
    first, second = re.findall(r"^\$\d = (\d+)", done.stdout, re.M)
    assert first == second != "0"
    assert done.stdout.count("1183 217 a b") == 1
    assert (done.stdout + done.stderr).count("An infinity is made") == 2


def test_run_in_a_gdb_of_ones_own(warpstep, past, gdb):
    script = warpstep("gdb", "--script").stdout.strip()
    with (
        stub(warpstep, "debug", "--", past) as server,
        connected(gdb, server.port, "-x", script, past) as session,
    ):
        assert "exited normally" in session("run again")
        assert server.finish().stdout == "1183 217 again\n"
        assert "Start `warpstep debug` again" in session("run")


def test_host_lines_outlast_a_new_build(warpstep, past, nvcc, tmp_path):
    program = shutil.copy(past, tmp_path / "program")
    rebuild = f"shell install {nvcc(LONG_RUN, '-g', '-lineinfo')} {program}"
    commands = batch(rebuild, "break fill", "continue", "info cuda launches")
    assert re.search(
        r"fill .* past.cu:\d+$", warpstep("gdb", *commands, "--", program).stdout, re.M
    )
