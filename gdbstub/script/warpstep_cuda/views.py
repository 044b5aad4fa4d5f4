"""What the VS Code extension shows, as JSON. vscode/typings/views.d.ts describes each answer."""

import json
import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import gdb

from .arrays import errors_as_messages, find_array
from .clients import select_thread
from .commands import current_threads, value_in
from .formats import Format, bare, narrow_format
from .printers import SCALARS
from .stub import WARP_SIZE, is_lane, query, thread_id, unwritten_flags

Json = dict[str, Any]

VERSION = 1
# The lane table's own choice of columns: how many locals it tries, and how many it takes.
MOST_CANDIDATES = 24
MOST_COLUMNS = 4
LONGEST_VALUE = 200
MOST_ELEMENTS = 1 << 16
C_TYPES = {"?": "bool", "e": "__half", "bf16": "__nv_bfloat16", "f": "float", "d": "double"}
for code, integer in (("b", "char"), ("h", "short"), ("i", "int"), ("q", "long")):
    C_TYPES[code], C_TYPES[code.upper()] = integer, f"unsigned {integer}"


class Last:
    lane: gdb.InferiorThread | None = None
    signal = ""


@contextmanager
def only_looking() -> Iterator[None]:
    """A view is evaluated at every stop, so `i++` in one must not change the program."""
    with (
        gdb.with_parameter("may-write-memory", False),
        gdb.with_parameter("may-call-functions", False),
    ):
        yield


def thread_name(thread: gdb.InferiorThread) -> str:
    if is_lane(thread):
        return str(thread.name or thread.details)
    return f"host thread {thread_id(thread)}"


def without_ended(threads: list[gdb.InferiorThread]) -> list[gdb.InferiorThread]:
    """gdb hears of another process's end only when it next resumes, and lists it until then."""
    chosen = gdb.selected_thread()
    living = [each for each in threads if each.inferior is chosen.inferior]
    if len(living) == len(threads):
        return threads
    frame = gdb.selected_frame()
    for thread in [each for each in threads if each not in living]:
        with suppress(gdb.error):
            select_thread(thread.global_num)
            living.append(thread)
    select_thread(chosen.global_num)
    frame.select()
    return living


def state_view() -> Json | None:
    """The host's threads, and of the lanes only the one that was last selected."""
    chosen = gdb.selected_thread()
    if chosen is None:
        return None
    if is_lane(chosen):
        Last.lane = chosen
    threads = [thread for inferior in gdb.inferiors() for thread in inferior.threads()]
    shown = without_ended([each for each in threads if each is Last.lane or not is_lane(each)])
    shown.sort(key=lambda thread: (not is_lane(thread), thread.global_num))
    return {
        "version": VERSION,
        "threads": [{"id": each.global_num, "name": thread_name(each)} for each in shown],
        "selected": chosen.global_num,
        "isLane": is_lane(chosen),
        "signal": Last.signal,
        "explanation": query("explanation") or "",
        "report": json.loads(query("report") or "null") if Last.signal else None,
    }


def select_view(thread: int) -> None:
    select_thread(thread)
    gdb.newest_frame().select()


def local_names(frame: gdb.Frame) -> list[str]:
    """Its numbers, innermost first."""
    names: list[str] = []
    with suppress(RuntimeError):
        block = frame.block()
        while block is not None:
            for symbol in block:
                if symbol.is_variable or symbol.is_argument:
                    kind = bare(symbol.type)
                    is_number = kind.code in SCALARS and kind.code != gdb.TYPE_CODE_PTR
                    names += [symbol.name] if is_number or narrow_format(kind) else []
            block = None if block.function else block.superblock
    return list(dict.fromkeys(names))


def lane_values(first_id: int, expressions: list[str]) -> list[Json]:
    """With no expressions, the locals that differ between lanes."""
    lanes = [each for each in current_threads() if 0 <= thread_id(each) - first_id < WARP_SIZE]
    chosen, frame = gdb.selected_thread(), gdb.selected_frame()
    try:
        if chosen not in lanes and lanes:
            lanes[0].switch()
        function = gdb.selected_frame().name()
        names = expressions or local_names(gdb.selected_frame())[:MOST_CANDIDATES]
        columns: list[Json] = [{"expression": name, "values": [None] * WARP_SIZE} for name in names]
        for lane in lanes:
            lane.switch()
            for column in columns:
                value = value_in(function, column["expression"])[:LONGEST_VALUE]
                column["values"][thread_id(lane) - first_id] = value
    finally:
        chosen.switch()
        frame.select()
    return columns if expressions else most_telling(columns)


def most_telling(columns: list[Json]) -> list[Json]:
    def variety(column: Json) -> int:
        known = {value for value in column["values"] if value and not value.startswith("<")}
        return min(len(known), 2)

    return sorted(filter(variety, columns), key=variety, reverse=True)[:MOST_COLUMNS]


def warp_view(expressions: list[str]) -> Json | None:
    overview: Json | None = json.loads(query("overview") or "null")
    if overview is not None:
        with only_looking():
            overview["columns"] = lane_values(overview["firstId"], expressions)
    return overview


def number_text(value: float, number: Format) -> str:
    """As JavaScript reads it."""
    if not number.is_real:
        return str(int(value))
    if not math.isfinite(value):
        return json.dumps(value)
    return repr(value) if number.size == 8 else f"{value:.9g}"


def array_view(expression: str, first: int) -> Json:
    with only_looking():
        subject = find_array(expression)
    number = subject.number
    first = first if 0 <= first < subject.count else 0
    address = subject.address + first * number.size
    size = min(subject.count - first, MOST_ELEMENTS) * number.size
    data = bytes(gdb.selected_inferior().read_memory(address, size)) if size else b""
    flags = unwritten_flags(address, size) if size else None
    type_name = C_TYPES.get(number.code, f"__nv_fp8_{number.code}")
    return {
        "shape": subject.shape,
        "pointer": f"(({type_name}*){subject.address:#x})",
        "first": first,
        "pageSize": MOST_ELEMENTS,
        "knowsUnwritten": flags is not None,
        "values": [
            None
            if flags and 1 in flags[index * number.size : (index + 1) * number.size]
            else number_text(value, number)
            for index, value in enumerate(number.decode(data))
        ],
    }


VIEWS: dict[str, Callable[..., Json | None]] = {
    "state": state_view,
    "select": select_view,
    "warp": warp_view,
    "array": array_view,
}


class View(gdb.Command):
    """Answer an editor in JSON.
    Usage: maintenance cuda-view NAME JSON-ARGUMENTS"""

    def __init__(self) -> None:
        super().__init__("maintenance cuda-view", gdb.COMMAND_MAINTENANCE)

    def invoke(self, argument: str, from_tty: bool) -> None:
        name, _, arguments = argument.partition(" ")
        if name not in VIEWS:
            raise gdb.GdbError(f"This warpstep has no view `{name}`.")
        with errors_as_messages():
            answer = VIEWS[name](**json.loads(arguments or "{}"))
        gdb.write(f"\n{json.dumps(answer)}")


def note_stop(event: gdb.StopEvent) -> None:
    Last.signal = getattr(event, "stop_signal", "")


gdb.events.stop.connect(note_stop)
View()
