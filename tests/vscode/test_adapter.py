"""The extension's debug adapter, out of the .vsix and driven as an editor drives it."""

import os
import select
import shutil
import signal
import zipfile
from contextlib import ExitStack, suppress

import pytest

from tests.gdb.driver import PROGRAMS
from tests.gdb.ide_clients import Child, DebugAdapter, Refused
from tests.support.bulky import needs_clients, needs_tool
from tests.vscode.support import (
    LINES,
    MARK,
    make_workspace,
    marked_processes,
    needs_newest_gdb,
    needs_vsix,
)


class Editor(DebugAdapter):
    def start(self, points=(), request="launch", **configuration):
        """Sets breakpoints, given as lines or as (line, condition), and lets the program run."""
        self.configuration = {**self.defaults, **configuration}
        self("initialize", adapterID="warpstep")
        self(request, **self.configuration)
        if not (configuration.get("noDebug") or configuration.get("explore")):
            self.event("initialized")
            self.break_at(*points)
            self("configurationDone")

    def break_at(self, *points):
        pairs = [point if isinstance(point, tuple) else (point, None) for point in points]
        source = self.configuration.get("source", self.configuration["program"])
        points = [{"line": line, "condition": condition} for line, condition in pairs]
        return self("setBreakpoints", source={"path": source}, breakpoints=points)["breakpoints"]

    def stop(self):
        """Waits for one, and gives its reason and line."""
        self.stopped = self.event("stopped")
        self.thread = self.stopped["threadId"]
        self.frame = self("stackTrace", threadId=self.thread)["stackFrames"][0]
        return self.stopped["reason"], self.frame["line"]

    def move(self, request):
        self(request, threadId=self.thread)
        return self.stop()

    def evaluate(self, expression, context="watch"):
        answer = self("evaluate", expression=expression, frameId=self.frame["id"], context=context)
        return answer["result"]

    def view(self, name, **values):
        request = {"values": values, "frameId": self.frame["id"]}
        return self("warpstep/view", name=name, **request)["view"]

    def children(self, parent):
        listed = self("variables", variablesReference=parent["variablesReference"])["variables"]
        return {variable["name"]: variable for variable in listed}

    def locals(self):
        return self("scopes", frameId=self.frame["id"])["scopes"][0]

    def finish(self):
        self.break_at()
        self("continue", threadId=self.thread)
        return self.event("exited")["exitCode"]

    def wait_for_output(self, text):
        while text not in self.output:
            self.event("output")


@pytest.fixture(scope="module")
def home(warpstep, tmp_path_factory):
    folder = tmp_path_factory.mktemp("adapter")
    zipfile.ZipFile(needs_vsix(warpstep)).extractall(folder)
    return folder


@pytest.fixture(scope="module")
def workspace(home):
    return make_workspace(home)


@pytest.fixture
def editors(warpstep, nvcc, home, workspace, tmp_path):
    """Makes editors. Nothing that they have started may outlive their sessions."""
    gdb, scratch = needs_newest_gdb(), tmp_path / "scratch"
    scratch.mkdir()
    variables = [f"XDG_CACHE_HOME={home}", f"TMPDIR={scratch}", f"{MARK}={tmp_path}"]
    made = []
    with ExitStack() as stack:

        def make():
            command = [*variables, needs_tool("node"), home / "extension/adapter/main.js"]
            made.append(stack.enter_context(Editor("env", *command)))
            made[-1].defaults = {
                "program": str(workspace / "scale.cu"),
                "workspace": str(workspace),
                "warpstep": str(warpstep),
                "gdb": str(gdb),
                "nvcc": str(nvcc.path),
            }
            return made[-1]

        yield make
        living = [editor for editor in made if editor.process.poll() is None]
        for editor in living:
            editor("disconnect")
        assert set(marked_processes(tmp_path)) == {editor.process.pid for editor in living}
        assert len(living) < len(made) or not list(scratch.glob("warpstep*"))


@pytest.fixture
def editor(editors):
    return editors()


def test_steps_both_ways_in_any_warp(editor):
    editor.start([(LINES["load"], "i == 140")])
    assert editor.stop() == ("breakpoint", LINES["load"])
    editor.wait_for_output("started")
    names = [thread["name"] for thread in editor("threads")["threads"]]
    assert [name for name in names if "host" not in name] == ["block (0,0,0) thread (40,0,0)"]
    editor.break_at()

    # A command in a host thread's frame changes neither the threads nor the lane's frames.
    threads = editor("threads")["threads"]
    host = editor("stackTrace", threadId=threads[1]["id"])["stackFrames"][-1]
    assert (
        "4"
        in editor("evaluate", expression="p 2 + 2", frameId=host["id"], context="repl")["result"]
    )
    assert (editor("threads")["threads"], editor.has_unread("stopped")) == (threads, False)
    assert editor.evaluate("i") == "140"

    editor.evaluate("cuda block 1 thread 65", "repl")
    assert editor.stop()[0] == "focus"
    editor.break_at((LINES["divide"], "i == 261"))
    assert editor.move("continue") == ("breakpoint", LINES["divide"])
    assert (editor.move("next")[1], editor.evaluate("x")) == (LINES["add"], "1")
    assert (editor.move("stepBack")[1], editor.evaluate("x")) == (LINES["divide"], "64")
    editor.break_at((LINES["load"], "i == 261"))
    assert editor.move("reverseContinue") == ("breakpoint", LINES["load"])

    assert editor.move("stepOut")[1] == LINES["load"]
    assert "outermost frame" in editor.output
    assert editor.finish() == 0
    assert "result 30\n" in editor.output


def test_views_of_lanes_barriers_and_arrays(editor):
    editor.start([(LINES["add"], "t == 33")])
    editor.stop()
    warp = editor.view("warp", expressions=["i", "x", "t = 0", "nothing"])
    states = [warp["groups"][index]["state"] for index in warp["threads"]]
    assert states[:32] == ["waiting at barrier 0"] * 32
    assert states[32:64] == ["diverged", "active", "diverged", "diverged"] * 8
    assert [path["lanes"] for path in warp["stack"]] == [0x22222222, 0xFFFFFFFF]
    i, x, assignment, unknown = (column["values"] for column in warp["columns"])
    assert i == [str(132 + lane) for lane in range(32)]
    assert x == ["1" if lane % 4 == 1 else str(31 + lane) for lane in range(32)]
    assert "not allowed" in assignment[0] and "No symbol" in unknown[0]
    assert editor.evaluate("t") == "33"
    chosen = [column["expression"] for column in editor.view("warp", expressions=[])["columns"]]
    assert sorted(chosen) == ["i", "t", "x"]

    tile = editor.view("array", expression="tile", first=0)
    assert (tile["shape"], tile["values"][:3]) == ([4, 32], ["-1", "NaN", "1"])
    assert tile["values"][32:] == [None] * 96
    assert editor.evaluate(f"{tile['pointer']}[3]") == "2"
    assert editor.view("array", expression="in[0]@96", first=94)["values"] == ["93", "94"]
    with pytest.raises(Refused, match="how many elements"):
        editor.view("array", expression="in", first=0)


def test_variables_name_their_expressions_and_take_watchpoints(editor):
    editor.start([(LINES["load"], "t == 33")])
    editor.stop()
    scope = editor.locals()
    (pointed,) = editor.children(editor.children(scope)["pointer"]).values()
    step = list(editor.children(editor.children(pointed)["steps"]).values())[1]
    assert (step["value"], editor.evaluate(step["evaluateName"])) == ("8", "8")

    assert (pointed["value"], editor.evaluate("blockDim")) == (
        "{first = 100, steps = …}",
        "{x = 96, y = 1, z = 1}",
    )

    reference = scope["variablesReference"]
    watch = editor("dataBreakpointInfo", variablesReference=reference, name="x")["dataId"]
    editor.break_at()
    assert editor("setDataBreakpoints", breakpoints=[{"dataId": watch}])["breakpoints"][0][
        "verified"
    ]
    assert (editor.move("continue")[0], editor.evaluate("x")) == ("data breakpoint", "32")
    editor("setDataBreakpoints", breakpoints=[])
    assert editor.finish() == 0


def test_a_finding_stops_with_its_text_and_both_sides(editor, workspace):
    editor.start(program=str(workspace / "reduce.cu"))
    assert editor.stop()[0] == "exception"
    assert editor.stopped["text"] == "finding"
    assert editor("exceptionInfo", threadId=editor.thread)["description"].startswith("race: ")
    (finding,) = editor.event("warpstep/report")["report"]["findings"]
    assert {
        (each["file"], each["line"]) for each in finding["locations"] if each["frame"] == 0
    } == {(str(workspace / "reduce.cu"), line) for line in (15, 16)}
    editor("warpstep/command", line="cuda other-access")
    assert editor.stop()[1] == 15


def test_the_seed_that_explore_finds_repeats_in_the_debugger(editors):
    explorer = editors()
    explorer.start(args=["claim"], explore=True)
    failure = explorer.event("warpstep/report")["report"]["explorations"][0]["failure"]
    assert (failure["seed"] > 0, explorer.event("exited")["exitCode"]) == (True, 66)
    debugger = editors()
    debugger.start(args=["claim"], seed=failure["seed"])
    assert debugger.stop() == ("exception", LINES["claim"])


def test_a_running_program_takes_input_breakpoints_and_a_pause(editors):
    reader = editors()
    reader.start(args=["read"])
    reader.wait_for_output("started")
    reader("evaluate", expression="q", context="repl")
    assert (reader.event("exited")["exitCode"], "read q" in reader.output) == (0, True)

    editor = editors()
    editor.start(args=["spin"])
    editor.wait_for_output("started")
    assert editor.break_at(LINES["spin"])[0]["verified"]
    assert editor.stop() == ("breakpoint", LINES["spin"])
    editor.break_at()
    editor("continue", threadId=editor.thread)
    editor("pause", threadId=editor.thread)
    assert editor.stop()[0] == "pause"
    editor("continue", threadId=editor.thread)


@pytest.mark.parametrize("way", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_outlives_the_adapter(editor, tmp_path, way):
    editor.start(args=["spin"])
    editor.wait_for_output("started")
    processes = marked_processes(tmp_path)
    assert {"gdb", "warpstep", "gdbserver", "scale"} <= set(processes.values())
    editor.process.send_signal(way)
    for process, name in processes.items():
        with suppress(ProcessLookupError), open(os.pidfd_open(process)) as handle:
            assert select.select([handle], [], [], 90)[0], name


def test_every_process_of_a_program_is_debugged(editor, nvcc):
    source = PROGRAMS / "workers.cu"
    program = nvcc(source, "-g", "-G")
    editor.start(
        [(11, "threadIdx.x == 5")], program=str(program), source=str(source), args=["fork"]
    )
    values = []
    for _ in range(4):
        editor.stop()
        for thread in editor("threads")["threads"]:
            assert editor("stackTrace", threadId=thread["id"], levels=1)["stackFrames"]
        values.append(editor.view("warp", expressions=["value"])["columns"][0]["values"][7])
        editor("continue", threadId=editor.thread)
    assert sorted(values) == ["107", "207", "307", "907"]
    assert editor.event("exited")["exitCode"] == 0


def test_attaching_leaves_the_program_running(editor, warpstep, nvcc):
    source = PROGRAMS / "ide.cu"
    with Child(warpstep, "debug", "--port", "0", "--", nvcc(source, "-g", "-G")) as server:
        port = int(server.read(rb"port (\d+);")[1])
        editor.start([16], "attach", port=port, source=str(source))
        assert editor.stop() == ("breakpoint", 16)
        editor("disconnect")
        server.read(rb"result 274\n")


def test_numba_needs_no_decorator_argument(editor, tmp_path):
    text = (PROGRAMS / "numba_kernel.py").read_text().replace("debug=True, opt=False", "")
    (tmp_path / "kernel.py").write_text(text)
    editor.start([12], program=str(tmp_path / "kernel.py"), python=str(needs_clients()))
    assert editor.stop() == ("breakpoint", 12)
    (column,) = editor.view("warp", expressions=["product"])["columns"]
    assert column["values"] == [str(3 * lane) for lane in range(32)]


def test_builds_find_what_they_lack_and_are_repeated_only_after_a_change(editors, tmp_path):
    for name, text in {
        "common/answer.h": "constexpr int kAnswer = 42;\nint helper();",
        "sample/main.cu": "#include <answer.h>\nint main() { return helper() + kAnswer; }",
        "sample/helper.cc": "int helper() { return 1; }",
        "sample/other.cc": "int main() {}",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    launch = {"program": "sample/main.cu", "workspace": str(tmp_path), "check": False}

    def run():
        editor = editors()
        editor.start(noDebug=True, **launch)
        return editor.event("exited")["exitCode"], "nvcc" in editor.output

    assert [run(), run()] == [(43, True), (43, False)]
    (tmp_path / "common/answer.h").write_text("\nint broken = ;")
    editor = editors()
    with pytest.raises(Refused, match="main.cu does not build"):
        editor.start(**launch)
    error = editor.event("warpstep/built")["errors"][0]
    assert (error["file"], error["line"]) == (str(tmp_path / "common/answer.h"), 2)


def test_what_is_missing_is_named(editors, tmp_path):
    old = tmp_path / "old-gdb"
    old.write_text("#!/bin/sh\necho 13.1")
    old.chmod(0o755)
    for configuration, message in [
        ({"gdb": str(old)}, "(?s)needs gdb 15 or later, but .* is version 13.1.*micromamba create"),
        ({"warpstep": "/no/such"}, "/no/such, which is set as the path of warpstep, is not a"),
        ({"program": "none.cu"}, "none.cu does not exist"),
    ]:
        with pytest.raises(Refused, match=message):
            editors().start(**configuration)

    editor = editors()
    editor("launch", **{**editor.defaults, "program": shutil.which("true")})
    editor.event("terminated")
    assert "nothing to debug" in editor.output
