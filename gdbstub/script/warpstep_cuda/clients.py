"""Keeps an IDE that drives gdb, by MI or by DAP, in step with a list of threads that changes."""

import re
import sys
from pathlib import Path
from typing import Any

import gdb

from .stub import query

IS_DRIVEN = bool(
    re.search(rb"\0--?(i|ui|interp\w*)[=\0](mi|dap)", Path("/proc/self/cmdline").read_bytes())
)
# gdb has loaded these before any script, so its handlers of events run before ours.
DAP_EVENTS: Any = sys.modules.get("gdb.dap.events")
DAP_STATE: Any = sys.modules.get("gdb.dap.state")
DAP_FORGETTERS = (
    ("frames", "_clear_frame_ids"),
    ("scopes", "clear_scopes"),
    ("varref", "clear_vars"),
)


def select_thread(number: int) -> None:
    """Selects by the global number, which is what DAP calls a thread's id."""
    for inferior in gdb.inferiors():
        for thread in inferior.threads():
            if thread.global_num == number:
                gdb.execute(f"thread {inferior.num}.{thread.num}", to_string=True)
                return
    raise gdb.GdbError(f"Thread {number} has ended.")


def announce_focus() -> None:
    """A stop is DAP's only way to say that another thread is selected."""
    if DAP_EVENTS is not None:
        thread = gdb.selected_thread().global_num
        DAP_EVENTS.send_event(
            "stopped", {"reason": "focus", "threadId": thread, "allThreadsStopped": True}
        )


def keep_threads(_: object = None) -> None:
    try:
        query("keep-threads")
    except gdb.error:
        # The program is running; its next stop tries again.
        return


def correct_running(event: Any) -> None:
    """gdb's DAP server takes a new thread to mean that the program runs, and refuses requests."""
    threads = event.inferior_thread.inferior.threads()
    DAP_EVENTS.inferior_running = any(thread.is_running() for thread in threads)


def execute_with_global_numbers(command: str, plain: Any) -> None:
    """It also looks for a thread's id among the numbers of one process."""
    if found := re.fullmatch(r"thread (\d+)", command):
        select_thread(int(found[1]))
    else:
        plain(command)


def keep_numbers_through_call(event: object) -> None:
    """And it forgets the frames and variables that the client holds when a watch makes a call."""
    for module, name in DAP_FORGETTERS:
        if forget := getattr(sys.modules.get(f"gdb.dap.{module}"), name, None):
            gdb.events.cont.disconnect(forget)
            if isinstance(event, gdb.InferiorCallPostEvent):
                gdb.events.cont.connect(forget)


if IS_DRIVEN:
    keep_threads()
    gdb.events.stop.connect(keep_threads)
if DAP_EVENTS is not None:
    gdb.events.new_thread.connect(correct_running)
    gdb.events.inferior_call.connect(keep_numbers_through_call)
if hasattr(DAP_STATE, "exec_and_log"):
    execute = DAP_STATE.exec_and_log
    DAP_STATE.exec_and_log = lambda command: execute_with_global_numbers(command, execute)
