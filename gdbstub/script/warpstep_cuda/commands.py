"""The `cuda` commands that are forms of the stub's `monitor` commands, and `lanes`.

Both forms are made from commands.json.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gdb

from .clients import announce_focus
from .stub import SETTINGS, WARP_SIZE, is_lane, monitor, selected_lane, thread_id


def current_threads() -> list[gdb.InferiorThread]:
    gdb.execute("info threads 1", to_string=True)  # makes gdb read the list again
    return sorted(gdb.selected_inferior().threads(), key=thread_id)


def select(reply: str) -> None:
    """Selects the thread that `monitor focus` has named."""
    found = re.search(r"on (.*), target id (\d+)", reply)
    if found is None:
        raise gdb.GdbError(reply)
    thread = next(each for each in current_threads() if thread_id(each) == int(found[2]))
    gdb.execute(f"thread {thread.num}", to_string=True)
    gdb.write(f"[Switching focus to {found[1]}]\n")
    gdb.execute("frame")
    announce_focus()


def number_of(variable: re.Match[str]) -> str:
    """warpstep does not know gdb's convenience variables."""
    value = gdb.parse_and_eval(variable[0])
    code = value.type.strip_typedefs().code
    if code == gdb.TYPE_CODE_FLT:
        return f"(({'float' if value.type.sizeof == 4 else 'double'}){float(value)!r})"
    return f"({int(value)})" if code == gdb.TYPE_CODE_INT else variable[0]


def evaluated(word: str, usage: str) -> str:
    """A word that the usage does not spell out is an expression."""
    if word in re.findall(r"[a-z]\w+", usage):
        return word
    try:
        value = gdb.parse_and_eval(word)
        return hex(int(value) % 256**value.type.sizeof)
    except gdb.error as error:
        raise gdb.GdbError(str(error)) from None


class Prefix(gdb.Command):
    def __init__(self, name: str, kind: int, help_text: str) -> None:
        self.__doc__ = help_text
        self.name = name
        super().__init__(name, kind, prefix=True)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument:
            raise gdb.GdbError(
                f"Unknown `{self.name}` command {argument!r}: try `help {self.name}`."
            )
        gdb.execute(f"help {self.name}")


class Form(gdb.Command):
    """One gdb spelling of a `monitor` command."""

    def __init__(self, name: str, row: dict[str, Any]) -> None:
        self.row = row
        self.values: dict[str, str] = row.get("values", {})
        self.usage = f"Usage: {usage_of(name, row)}"
        # The forms of `focus` are named after its first word.
        self.first_word = name.split()[-1] if len(row["gdb"]) > 1 else ""
        self.__doc__ = f"{row['help']}\n{self.usage}"
        super().__init__(name, gdb.COMMAND_STATUS)

    def complete(self, text: str, word: str) -> list[str]:
        return [value for value in self.values if value.startswith(word or "")]

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        if self.values and argument not in self.values:
            raise gdb.GdbError(self.usage)
        if self.row.get("takes_expression"):
            argument = re.sub(r"\$\w+", number_of, argument)
        if self.row.get("takes_numbers"):
            argument = " ".join(evaluated(word, self.row["usage"]) for word in argument.split())
        words = f"{self.first_word} {argument}" if argument else ""
        reply = monitor(f"{self.row['monitor']} {self.values.get(argument, words.strip())}")
        if self.values:
            SETTINGS[self.row["monitor"]] = self.values[argument]
        follow_up = self.row.get("then")
        if follow_up == "select":
            select(reply)
        elif follow_up:
            gdb.execute(follow_up)
        else:
            gdb.write(reply)


def usage_of(name: str, row: dict[str, Any]) -> str:
    command = "cuda" if len(row["gdb"]) > 1 else name
    return f"{command} {'|'.join(row.get('values', [])) or row.get('usage', '')}".strip()


class Lanes(gdb.Command):
    """Show an expression's value in every lane of the selected warp.
    Usage: lanes EXPR"""

    def __init__(self) -> None:
        super().__init__("lanes", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if not argument:
            raise gdb.GdbError("Usage: lanes EXPR")
        chosen, frame = selected_lane(), gdb.selected_frame()
        function = frame.name()
        try:
            for thread in current_threads():
                if thread_id(thread) // WARP_SIZE == thread_id(chosen) // WARP_SIZE:
                    thread.switch()
                    gdb.write(
                        f"{thread_id(thread) % WARP_SIZE:4}  {value_in(function, argument)}\n"
                    )
        finally:
            chosen.switch()
            frame.select()


def frames() -> Iterator[gdb.Frame]:
    frame: gdb.Frame | None = gdb.newest_frame()
    while frame is not None:
        yield frame
        frame = frame.older()


def value_in(function: str | None, expression: str) -> str:
    """The value in the selected thread's innermost call of `function`, if it is in one."""
    try:
        next((each for each in frames() if each.name() == function), gdb.newest_frame()).select()
        return gdb.parse_and_eval(expression).format_string(pretty_structs=False)
    except gdb.error as error:
        return f"<{error}>"


class Steer(gdb.Command):
    """Set the breakpoint by which gdb's other steps tell warpstep that they are no `continue`."""

    def __init__(self) -> None:
        super().__init__("maintenance cuda-steer", gdb.COMMAND_MAINTENANCE)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if not is_lane(gdb.selected_thread()):
            return
        marker = gdb.Breakpoint("_Unwind_DebugHook", internal=True)

        def remove(_: object = None) -> None:
            for event in (gdb.events.stop, gdb.events.before_prompt):
                event.disconnect(remove)
            marker.delete()

        for event in (gdb.events.stop, gdb.events.before_prompt):
            event.connect(remove)


def define_commands() -> None:
    rows = json.loads(Path(__file__).with_name("commands.json").read_text(encoding="utf-8"))
    listing = [f"{usage_of(row['gdb'][0], row)}\n    {row['help']}" for row in rows if row["gdb"]]
    listing += [
        "cuda history EXPR\n    List every write to it, newest first.",
        "cuda origin EXPR\n    Go back to the statement that computed its value.",
        "cuda summary EXPR\n    Show an array's range and mean, and count its odd elements.",
        "cuda save EXPR FILE.npy\n    Write an array as a NumPy file.",
        "lanes EXPR\n    Show an expression's value in every lane.",
        '$ptx("%r1")\n    A PTX or special register of the selected lane.',
    ]
    Prefix("cuda", gdb.COMMAND_RUNNING, "Debug CUDA kernels under warpstep.\n" + "\n".join(listing))
    Prefix("info cuda", gdb.COMMAND_STATUS, "Show the state of the device.")
    Prefix("set cuda", gdb.COMMAND_RUNNING, "Set how the device is debugged.")
    for row in rows:
        for name in row["gdb"]:
            Form(name, row)
    Lanes()


define_commands()
Steer()
for command in ("stepi", "until", "advance"):
    gdb.execute(f"define hook-{command}\nmaintenance cuda-steer\nend")
# Each change of warp would print a line for each of its lanes.
gdb.execute("set print thread-events off")
