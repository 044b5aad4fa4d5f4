"""What IDEs do to gdb: MIEngine's commands under the shipped launch files, and a DAP exchange."""

import json
import os
import re
import shlex
import shutil
import signal
from contextlib import ExitStack
from pathlib import Path

import pytest

from tests.gdb.driver import PROGRAMS
from tests.gdb.ide_clients import Child, DebugAdapter, MachineInterface
from tests.support.tools import ROOT

SOURCE = PROGRAMS / "ide.cu"
LINES = {
    text.rpartition("// ")[2]: number
    for number, text in enumerate(SOURCE.read_text().splitlines(), 1)
}
CONFIGURATIONS = {
    configuration["name"].removeprefix("warpstep: "): configuration
    for name in ("launch.json", "launch.vs.json")
    for configuration in json.loads((ROOT / "examples/ide" / name).read_text())["configurations"]
}
LANE = "block (0,0,0) thread (37,0,0)"


class Ide:
    """Starts warpstep and gdb as MIEngine does for one configuration, on a free port."""

    def __init__(self, stack, warpstep, folder, gdb, name, *arguments):
        self.places = {"${workspaceFolder}": folder, "/usr/local": warpstep.path.parents[1]}
        configuration = CONFIGURATIONS[name]
        line = configuration.get(
            "debugServerArgs", 'debug --port 1234 -- "${workspaceFolder}/program"'
        )
        words = shlex.split(self.expand(line.replace("1234", "0")))
        self.server = stack.enter_context(Child(warpstep, *words, *arguments))
        started = configuration.get("serverStarted", "").encode()
        self.places["1234"] = self.server.read(started + rb".*? port (\d+);")[1].decode()
        self.mi = stack.enter_context(MachineInterface(gdb))
        self.connect(configuration)
        self.resume_command = "-" + configuration["launchCompleteCommand"]

    def expand(self, text):
        pattern = "|".join(map(re.escape, self.places))
        return re.sub(pattern, lambda found: str(self.places[found[0]]), text)

    def connect(self, configuration):
        mi = self.mi
        mi("-gdb-set mi-async on")
        for command in configuration["setupCommands"]:
            mi(self.expand(command["text"]))
        mi('-interpreter-exec console "set pagination off"')
        mi("set debuginfod enabled off", may_fail=True)
        mi("-gdb-set auto-solib-add on")
        mi("-gdb-set stop-on-solib-events 1")
        for command in configuration.get("customLaunchSetupCommands", []):
            mi(self.expand(command["text"]))
        if "customLaunchSetupCommands" not in configuration:
            mi(f'-environment-cd "{self.expand(configuration["cwd"])}"')
            mi(f'-file-exec-and-symbols "{self.expand(configuration["program"])}"')
            mi('-interpreter-exec console "show architecture"')
            entry = mi("-break-insert -f main")["bkpt"]["number"]
            mi(f"-target-select remote {self.expand(configuration['miDebuggerServerAddress'])}")
            mi(f"-break-delete {entry}")
        self.look(mi.stop())
        mi("-gdb-set stop-on-solib-events 0")

    def look(self, stop):
        """What MIEngine asks at every stop. It gives up if the thread is not in the list."""
        self.thread = stop["thread-id"]
        self.threads = {each["id"]: each for each in self.mi("-thread-info")["threads"]}
        self.mi('-interpreter-exec console "info sharedlibrary"')
        self.stack = self.mi(f"-stack-list-frames --thread {self.thread} 0 1000")["stack"]
        self.mi(f"-stack-list-arguments --thread {self.thread} 0 0 {len(self.stack) - 1}")
        assert self.thread in self.threads
        return stop

    def move(self, command):
        self.mi(command)
        return self.look(self.mi.stop())

    def step(self, kind):
        thread = self.thread
        stop = self.move(f"-exec-{kind} --thread {thread} --frame 0")
        assert self.thread == thread
        return stop

    def variable(self, expression, frame=0, thread=None):
        place = f"--thread {thread or self.thread} --frame {frame}"
        return self.mi(f'-var-create {place} - * "{expression}"')

    def children(self, variable):
        return self.mi(f'-var-list-children --simple-values "{variable["name"]}" 0 1000')[
            "children"
        ]


@pytest.fixture
def program(nvcc, tmp_path):
    folder = tmp_path / "my project"
    folder.mkdir()
    return Path(shutil.copy(nvcc(SOURCE, "-g", "-G"), folder / "program"))


@pytest.fixture
def start(warpstep, gdb, program):
    with ExitStack() as stack:
        yield lambda *words: Ide(stack, warpstep, program.parent, gdb, *words)


@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_threads_stack_variables_watches_and_steps(start, name):
    ide = start(name)
    mi = ide.mi
    point = mi(f'-break-insert -f -c "i == 137" "{SOURCE}:{LINES["call"]}"')["bkpt"]
    assert point["line"] == str(LINES["call"])
    stop = ide.move(ide.resume_command)
    assert (stop["reason"], stop["bkptno"]) == ("breakpoint-hit", point["number"])
    assert ide.stack[0]["fullname"] == str(SOURCE)
    lanes = {
        found[0]: number
        for number, thread in ide.threads.items()
        if (found := re.search(r"block \S+ thread \(\S+?\)", json.dumps(thread)))
    }
    assert (len(lanes), lanes[LANE]) == (32, ide.thread)
    for thread in ide.threads:
        assert mi(f"-stack-list-frames --thread {thread} 0 1000")["stack"]

    listed = mi(f"-stack-list-variables --thread {ide.thread} --frame 0 0")["variables"]
    assert {"out", "range", "i", "doubled"} <= {variable["name"] for variable in listed}
    (public,) = ide.children(ide.variable("range"))
    assert [child["value"] for child in ide.children(public)] == ["100", "64"]
    assert ide.variable("threadIdx.x + 1")["value"] == "38"
    assert ide.variable("i", thread=lanes[LANE.replace("37", "40")])["value"] == "140"
    assert mi(f"-data-list-register-values --thread {ide.thread} x")["register-values"]

    assert ide.step("step")["reason"] == "end-stepping-range"
    assert [int(frame["line"]) for frame in ide.stack[:2]] == [LINES["callee"], LINES["call"]]
    assert ide.variable("i", frame=1)["value"] == "137"
    assert ide.step("finish")["return-value"] == "274"
    while int(ide.stack[0]["line"]) != LINES["store"]:
        ide.step("next")
    doubled = ide.variable("doubled")["name"]
    assert mi(f'-var-assign {doubled} "7"')["value"] == "7"
    mi(f"-var-delete {doubled}")

    address = re.search(r"0x\w+", ide.variable("&tile[37]")["value"])[0]
    watch = mi(f"-break-watch *(int*)({address})")["wpt"]["number"]
    assert ide.move("-exec-continue")["value"]["new"] == "7"
    assert mi(f"-data-read-memory-bytes {address} 4")["memory"][0]["contents"] == "07000000"
    mi.console = ""
    mi('-interpreter-exec console "info cuda warps"')
    assert "ide.cu" in mi.console

    mi(f"-break-delete {watch} {point['number']}")
    mi("-exec-continue")
    assert mi.stop()["reason"] == "exited-normally"
    ide.server.read(rb"result 7\n")
    assert ide.server.process.wait(60) == 0


@pytest.mark.parametrize("name", ["attach in WSL", "attach over SSH"])
def test_threads_outlast_a_change_of_warp(start, name):
    """MIEngine goes on with the thread that it shows, whatever a console command has selected."""
    ide = start(name)
    mi = ide.mi
    point = mi(f'-break-insert -f -c "i == 105" "{SOURCE}:{LINES["call"]}"')["bkpt"]["number"]
    ide.move(ide.resume_command)
    mi(f"-break-delete {point}")
    held, variable = set(ide.threads), ide.variable("i")["name"]
    for command in ("cuda thread 40", "cuda lane 3", "lanes threadIdx.x", "info cuda warps"):
        mi(f'-interpreter-exec console "{command}"')
    listed = mi("-thread-info")
    assert len({each["id"] for each in listed["threads"]} - held) == 32
    assert ide.variable("threadIdx.x", thread=listed["current-thread-id"])["value"] == "35"
    assert all(mi(f"-stack-list-frames --thread {thread} 0 1")["stack"] for thread in held)
    assert mi(f"-var-evaluate-expression {variable}")["value"] == "105"

    assert ide.step("next")["reason"] == "end-stepping-range"
    assert ide.variable("doubled")["value"] == "210"
    assert set(ide.threads) == held
    mi("-exec-continue")
    assert mi.stop()["reason"] == "exited-normally"


@pytest.mark.parametrize("way", ["-exec-interrupt", "SIGTRAP"])
def test_pause_and_stop(start, way):
    """Over Visual Studio's own SSH transport, a pause is a signal to the program."""
    ide = start("launch", "loop")
    point = ide.mi(f"-break-insert -f {SOURCE.name}:{LINES['loop']}")["bkpt"]["number"]
    ide.move("-exec-continue")
    ide.mi(f"-break-delete {point}")
    process = int(ide.mi("-list-thread-groups")["groups"][0]["pid"])
    ide.mi("-exec-continue")
    if way == "SIGTRAP":
        os.kill(process, signal.SIGTRAP)
    else:
        ide.mi(way)
    assert ide.look(ide.mi.stop())["signal-name"] in ("SIGINT", "SIGTRAP")
    assert str(LINES["loop"]) in {thread["frame"].get("line") for thread in ide.threads.values()}
    ide.mi("kill")
    assert ide.server.process.wait(60) != 0


@pytest.mark.parametrize("gdb", ["newest"], indirect=True)
def test_debug_adapter_protocol(warpstep, gdb, program):
    script = warpstep("gdb", "--script").stdout.strip()
    with (
        Child(warpstep, "debug", "--port", "0", "--", program) as server,
        DebugAdapter(gdb, "-nx", "--interpreter=dap", "-iex=set sysroot /", "-ix", script) as dap,
    ):
        port = server.read(rb"port (\d+);")[1].decode()
        dap("initialize", adapterID="gdb")
        dap.event("initialized")
        attach = dap.send("attach", program=str(program), target=f"127.0.0.1:{port}")
        source = {"path": str(SOURCE)}
        points = [{"line": LINES["store"], "condition": "i == 137"}]
        dap("setBreakpoints", source=source, breakpoints=points)
        dap("configurationDone")
        dap.response(attach)
        dap("continue", threadId=dap.event("stopped")["threadId"])

        stop = dap.event("stopped")
        thread = stop["threadId"]
        assert stop["reason"] == "breakpoint"
        assert LANE in {each["id"]: each["name"] for each in dap("threads")["threads"]}[thread]
        frame = dap("stackTrace", threadId=thread)["stackFrames"][0]
        assert (frame["source"]["path"], frame["line"]) == (str(SOURCE), LINES["store"])
        values = {
            variable["name"]: variable["value"]
            for scope in dap("scopes", frameId=frame["id"])["scopes"]
            for variable in dap("variables", variablesReference=scope["variablesReference"])[
                "variables"
            ]
        }
        assert (values["i"], values["doubled"]) == ("137", "274")

        dap("next", threadId=thread)
        assert dap.event("stopped")["threadId"] == thread
        frame = dap("stackTrace", threadId=thread)["stackFrames"][0]
        assert frame["line"] == LINES["barrier"]
        assert dap("evaluate", expression="twice(4)", frameId=frame["id"])["result"] == "8"
        assert dap.event("stopped")["reason"] == "function call"
        watched = dap("evaluate", expression="tile[37]", frameId=frame["id"], context="watch")
        assert watched["result"] == "274"

        # The client is told of the new thread, and the one that it held still answers.
        dap("evaluate", expression="cuda thread 5", frameId=frame["id"], context="repl")
        chosen = dap.event("stopped")["threadId"]
        for number, index in ((chosen, "5"), (thread, "37")):
            frame = dap("stackTrace", threadId=number)["stackFrames"][0]
            assert dap("evaluate", expression="threadIdx.x", frameId=frame["id"])["result"] == index
        dap("evaluate", expression="monitor focus thread 6", context="repl")
        dap("evaluate", expression="info threads", context="repl")
        assert dap("stackTrace", threadId=chosen)["stackFrames"]

        dap("setBreakpoints", source=source, breakpoints=[])
        dap("continue", threadId=thread)
        assert dap.event("exited")["exitCode"] == 0
        server.read(rb"result 274\n")
