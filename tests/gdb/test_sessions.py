"""How gdb comes and goes: attaching, interrupting, vanishing, and targets with no host."""

import json
import re
import signal
import socket
import sys

import pytest

from tests.gdb.driver import PROGRAMS, connected, line_of, read_until, stub
from tests.support.tools import ROOT

SCENES = PROGRAMS / "scenes.cu"
FILL = f"plugin.cu:{line_of(PROGRAMS / 'plugin.cu', 'fill')}"


@pytest.fixture(scope="session")
def python_host(nvcc):
    plugin = nvcc(PROGRAMS / "plugin.cu", "-g", "-G", "-shared", "-Xcompiler", "-fPIC")
    return [sys.executable, PROGRAMS / "host.py", plugin]


def test_the_gdb_verb_starts_gdb_with_the_script(warpstep, gdb, tour):
    commands = ["break tour.cu:20 if i == 70", "continue", "lanes i", "delete", "continue"]
    done = warpstep("gdb", "--gdb", gdb, "--batch", *[f"--ex={c}" for c in commands], "--", tour)
    assert re.search(r"^ +31 +95$", done.stdout, re.M), done.stdout + done.stderr
    assert "exited normally" in done.stdout
    assert done.returncode == 0


def test_attach_to_a_host_behind_a_launcher_before_its_plugin_loads(warpstep, gdb, python_host):
    with stub(warpstep, "run", "--", "sh", "-c", '"$@"; exit 7', "sh", *python_host) as server:
        program = server.process
        read_until(program.stdout, "ready")
        for lane in (37, 5):
            with connected(gdb, server.port) as session:
                session(f"break {FILL} if i == {lane}")
                for round_number in (100, 200):
                    program.stdin.write(f"{round_number}\n")
                    stop = session("continue")
                    assert f"block ({lane // 32},0,0) thread ({lane % 32},0,0)" in stop, stop
                    assert f"= {lane + round_number}\n" in session("print i + round")
                assert "detached" in session("detach")
            read_until(program.stdout, "result 263")
        assert server.finish().returncode == 7


def test_debug_waits_at_the_first_device_code_of_the_named_process(
    warpstep, gdb, tour, python_host
):
    script = '"$0"; echo 1 | "$@"'
    arguments = ["--process", "host.py", "--", "sh", "-c", script, tour, *python_host]
    with stub(warpstep, "debug", *arguments) as server, connected(gdb, server.port) as session:
        assert "Breakpoint 1 at" in session(f"break {FILL} if i == 63")
        assert "round=1" in session("continue")
        assert "exited normally" in session("continue")
        assert server.finish().stdout == "106\nready\nresult 64\n"


def test_interrupt_and_attach_stop_inside_an_endless_kernel(warpstep, gdb, scenes):
    # The host could raise a flag in managed memory, so this is no deadlock.
    with stub(warpstep, "debug", "--", scenes, "spin") as server:
        with connected(gdb, server.port, scenes) as session:
            session(f'dprintf scenes.cu:{line_of(SCENES, "spin_start")},"spinning\\n"')
            session.send("continue")
            read_until(session.process.stdout, "^spinning")
            session.signal(signal.SIGINT)
            assert "SIGINT" in session.answer()
            session("delete")
            session("detach")
        with connected(gdb, server.port, scenes) as session:
            assert "spin (flag=" in session("bt")
            session("set var *flag = 1")
            assert "exited normally" in session("continue")


def test_a_gdb_that_vanishes_lets_the_program_finish(warpstep, gdb, tour):
    with stub(warpstep, "debug", "--", tour) as server:
        with connected(gdb, server.port, tour) as session:
            session("set breakpoint always-inserted on")
            session("break tour.cu:32")
            session("break tour.cu:23")
            session("continue")
            session("reverse-next")
            session.signal(signal.SIGKILL)
        done = server.finish()
    assert (done.returncode, done.stdout) == (0, "106\n")
    assert done.stderr.count("gdb went away") == 1


def test_kill_ends_the_program(warpstep, gdb, tour):
    with stub(warpstep, "debug", "--", tour) as server:
        with connected(gdb, server.port, tour) as session:
            session("break tour")
            session("continue")
            assert "killed" in session("kill")
        done = server.finish()
    assert done.returncode != 0
    assert done.stdout == ""


def test_a_busy_port_is_refused(warpstep, tour):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = warpstep("debug", "--port", taken.getsockname()[1], "--", tour)
    assert done.returncode == 125
    assert "choose another port" in done.stderr


def test_the_port_is_on_loopback_only(warpstep, tour):
    with stub(warpstep, "debug", "--", tour) as server, open("/proc/net/tcp") as table:
        listening = re.findall(rf"(\w+):{server.port:04X} 0+:0000 0A", table.read())
    assert listening == ["0100007F"]


def test_a_ptx_file_needs_no_host(warpstep, gdb, nvcc, tmp_path):
    ptx = nvcc(PROGRAMS / "plugin.cu", "-G", "-ptx")
    out = tmp_path / "out.bin"
    launch = ["--kernel=fill", "--grid=2", "--block=32", f"--arg=out:256:{out}", "--arg=1"]
    with stub(warpstep, "debug", ptx, *launch) as server, connected(gdb, server.port) as session:
        assert "fill (out=" in session("frame")
        session(f"break {FILL} if i == 40")
        assert "block (1,0,0) thread (8,0,0)" in session("continue")
        session("set var i = 0")
        session("next")
        assert "= 1\n" in session("print out[0]")
        assert "exited normally" in session("continue")
        assert server.finish().returncode == 0
    assert list(memoryview(out.read_bytes()).cast("i"))[39:42] == [40, 0, 42]


def test_a_capture_is_debugged_with_its_finding(warpstep, gdb, scenes, tmp_path):
    capture = tmp_path / "race.capture"
    assert warpstep("check", "--record", capture, "--", scenes, "race").returncode == 66
    with (
        stub(warpstep, "debug", "--check", capture) as server,
        connected(gdb, server.port) as session,
    ):
        assert "tile[threadIdx.x] = threadIdx.x;" in session("continue")
        session("monitor other-access")
        assert "= tile[63 - threadIdx.x];" in session("reverse-continue")


def test_dump_holds_registers_and_memory(warpstep, gdb, tour, tmp_path):
    path = tmp_path / 'a "state".json'
    with (
        stub(warpstep, "debug", "--", tour) as server,
        connected(gdb, server.port, tour) as session,
    ):
        session("break twice")
        session("continue")
        session(f"monitor dump {path}")
        assert "Cannot write" in session(f"monitor dump {tmp_path}/missing/state.json")
    state = json.loads(path.read_text())
    (block,) = state["kernels"][0]["blocks"]
    inner, outer = block["warps"][0]["lanes"][5]["frames"]
    assert (inner["registers"]["%r1"], outer["registers"]["%r1"]) == (18, 5)
    assert "3e0000003f000000" in block["shared"]
    assert {"name": "scale", "bytes": "03000000"}.items() <= state["memory"][0].items()


@pytest.mark.parametrize(("part", "example"), [(1, "reduce"), (2, "softmax")])
def test_the_tutorial_reads_as_it_runs(warpstep, nvcc, gdb, part, example):
    """Runs each `(gdb)` line of the tutorial, and looks for each line shown under it, in order."""
    program = nvcc(ROOT / f"examples/{example}.cu", "-g", "-G")
    text = (ROOT / "docs/tutorial.md").read_text().split("\n## ")[part]
    blocks = re.findall(r"```text\n(.*?)```", text, re.S)
    exchanges = re.findall(r"^\(gdb\) (.*)\n((?:(?!\(gdb\)).*\n)*)", "".join(blocks), re.M)
    assert len(exchanges) > 5
    script = warpstep("gdb", "--script").stdout.strip()
    with (
        stub(warpstep, "debug", "--check", "--", program) as server,
        connected(gdb, server.port, "-x", script, program) as session,
    ):
        for command, shown in exchanges:
            pieces = [" ".join(piece.split()) for piece in re.split(r"\.\.\.|\n", shown)]
            answer = " ".join(session(command).split())
            assert re.search(".*".join(map(re.escape, pieces)), answer), (command, answer)


@pytest.mark.parametrize(
    ("example", "kind"),
    [("reduce", "race"), ("transpose", "out-of-bounds"), ("transfer", "deadlock")],
)
def test_each_example_has_its_bug_and_its_fix(warpstep, nvcc, example, kind):
    source = ROOT / "examples" / f"{example}.cu"
    broken = warpstep("check", "--", nvcc(source, "-g", "-G"))
    assert broken.returncode == 66
    assert kind in broken.stderr
    assert warpstep("check", "--", nvcc(source, "-g", "-G", "-DFIXED")).returncode == 0
