"""`run` and `start`. gdb's own would start the program by itself, with no device."""

import os
import socket

import gdb

from .stub import SETTINGS, monitor, query

# Set when warpstep has started this gdb, and so waits for it after the program has ended.
CHANNEL = os.environ.pop("WARPSTEP_RESTARTS", None)
QUIETLY = "with pagination off -- with print symbol-loading off -- with confirm off --"


class Run(gdb.Command):
    """Start the program again under warpstep, with the same seed and breakpoints.
    `start` stops where gdb first found it.
    Usage: run [ARGUMENTS]"""

    address = ""
    program = ""
    channel: socket.socket | None = None

    def __init__(self, name: str) -> None:
        self.goes_on = name == "run"
        super().__init__(name, gdb.COMMAND_RUNNING, gdb.COMPLETE_FILENAME)

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        try:
            if argument:
                gdb.execute(f"set args {argument}")
            self.restart(f"{Run.program}\n{gdb.parameter('args') or ''}")
            if self.goes_on and not is_at_breakpoint():
                gdb.execute("continue")
            else:
                gdb.execute("frame")
        except gdb.error as error:
            raise gdb.GdbError(str(error)) from error

    def restart(self, request: str) -> None:
        if Run.channel is None and query(f"restart {request}") is None:
            raise gdb.GdbError(
                "warpstep has ended with the program. Start `warpstep debug` again and connect "
                "to it, or use `warpstep gdb`, which stays."
            )
        end_all()
        if Run.channel is not None:
            Run.channel.send(request.encode(errors="surrogateescape"))
            port = Run.channel.recv(16).decode()
            if not port.isdigit():
                raise gdb.GdbError("The program ended before there was anything to debug.")
            Run.address = f"{Run.address.rpartition(':')[0]}:{port}"
        # With no host program, the executable was a temporary file.
        if not os.path.exists(Run.program):
            gdb.execute(f"{QUIETLY} exec-file", to_string=True)
        gdb.execute(
            f"with tcp connect-timeout unlimited -- {QUIETLY} target remote {Run.address}",
            to_string=True,
        )
        for name, value in SETTINGS.items():
            monitor(f"{name} {value}")


def end_all() -> None:
    first, *others = sorted(gdb.inferiors(), key=lambda inferior: inferior.num)
    for inferior in [*others, first]:
        if inferior.pid != 0 and inferior.threads():
            gdb.execute(f"{QUIETLY} kill inferiors {inferior.num}", to_string=True)
    if others:
        gdb.execute(f"inferior {first.num}", to_string=True)
        gdb.execute("remove-inferiors " + " ".join(str(each.num) for each in others))


def is_at_breakpoint() -> bool:
    here = gdb.selected_frame().pc()
    points = [point for point in gdb.breakpoints() if point.enabled]
    return any(
        place.address == here for point in points for place in getattr(point, "locations", [])
    )


def notice_warpstep(_: gdb.StopEvent) -> None:
    """Only now, since this script may be loaded into a gdb that debugs other things."""
    if query("greeting") is None:
        return
    gdb.events.stop.disconnect(notice_warpstep)
    Run.address = getattr(gdb.selected_inferior().connection, "details", "")
    Run.program = (gdb.current_progspace().filename or "").removeprefix("target:")
    for name in ("run", "start", "starti"):
        Run(name)


if CHANNEL is not None:
    Run.channel = socket.socket(fileno=int(CHANNEL))
    Run.channel.set_inheritable(False)
gdb.events.stop.connect(notice_warpstep)
