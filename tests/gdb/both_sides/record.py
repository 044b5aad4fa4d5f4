"""Runs inside gdb: notes every variable of every frame at each line of one file.

The host's arrivals at a line are in order of time, and the device's by thread and then time.
BOTH_SIDES holds the file, the output's path, and whether to go backwards too.
"""

import json
import os
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import gdb

FIRST_THREAD_ID = 10_000_000
# The bytes of -ftrivial-auto-var-init=pattern: g++'s, and clang's for integers and floats.
UNINITIALISED = ({0xFE}, {0xAA}, {0xFF})
ABSENT = "<optimized out>"
MOST_ELEMENTS = 16

SETTINGS = json.loads(os.environ["BOTH_SIDES"])
SOURCE = Path(SETTINGS["source"])


def is_uninitialised(value: gdb.Value) -> bool:
    if value.address is None:
        return False
    held = bytes(gdb.selected_inferior().read_memory(value.address, value.type.sizeof))
    is_real = value.type.strip_typedefs().code == gdb.TYPE_CODE_FLT
    return set(held) in UNINITIALISED[: 3 if is_real else 2]


def plain(value: gdb.Value, on_host: bool, pointers: int = 2) -> Any:
    """Without addresses, which differ between the sides. None stands for anything."""
    kind = value.type.strip_typedefs()
    if value.is_optimized_out:
        return ABSENT
    if kind.code == gdb.TYPE_CODE_ARRAY:
        return [
            plain(value[i], on_host, pointers)
            for i in range(min(kind.range()[1] + 1, MOST_ELEMENTS))
        ]
    if kind.code == gdb.TYPE_CODE_STRUCT:
        fields = [
            field for field in kind.fields() if hasattr(field, "bitpos") and not field.artificial
        ]
        parts = {
            # g++ puts two underscores before a capture's name, and templates are spelt variously.
            re.sub(r"^__|<.*|.*::", "", field.name or "this"): plain(
                value[field], on_host, pointers
            )
            for field in fields
        }
        return parts or None
    if kind.code == gdb.TYPE_CODE_UNION:
        return None
    if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        return plain(value.referenced_value(), on_host, pointers)
    if on_host and is_uninitialised(value):
        return None
    if kind.code == gdb.TYPE_CODE_PTR:
        if int(value) == 0:
            return "null"
        is_opaque = kind.target().strip_typedefs().code in (gdb.TYPE_CODE_VOID, gdb.TYPE_CODE_FUNC)
        return (
            None if is_opaque or not pointers else plain(value.dereference(), on_host, pointers - 1)
        )
    return repr(float(value)) if kind.code == gdb.TYPE_CODE_FLT else int(value)


def variables_of(frame: gdb.Frame, on_host: bool) -> dict[str, Any]:
    found: dict[str, Any] = {}
    line, block = frame.find_sal().line, frame.block()
    while block is not None:
        for symbol in block:
            if (
                not (symbol.is_variable or symbol.is_argument or symbol.is_constant)
                or symbol.name in found
            ):
                continue
            if symbol.name.startswith("__"):
                continue
            try:
                is_declared = symbol.is_argument or symbol.line < line or not on_host
                found[symbol.name] = plain(symbol.value(frame), on_host) if is_declared else None
            except gdb.error as error:
                found[symbol.name] = None if on_host else f"<{error}>"
        block = block.superblock if block.function is None else None
    return found


def frames_now(on_host: bool) -> list[dict[str, Any]]:
    frames = []
    frame = gdb.newest_frame()
    while frame is not None and frame.name() != "main":
        place = frame.find_sal()
        if place.symtab is not None and Path(place.symtab.filename).name == SOURCE.name:
            frames.append({"line": place.line, "variables": variables_of(frame, on_host)})
        frame = frame.older()
    return frames


class Recorder:
    def __init__(self) -> None:
        self.arrivals: dict[str, dict[int, list[tuple[int, Any]]]] = defaultdict(
            lambda: defaultdict(list)
        )
        self.side = "device"

    def note(self, line: int) -> None:
        thread = max(gdb.selected_thread().ptid[1:])
        on_host = thread < FIRST_THREAD_ID
        self.arrivals["host" if on_host else self.side][line].append((thread, frames_now(on_host)))

    def result(self) -> dict[str, dict[int, list[Any]]]:
        for arrivals in self.arrivals["backwards"].values():
            arrivals.reverse()
        return {
            side: {
                line: [frames for _, frames in sorted(each, key=lambda pair: pair[0])]
                for line, each in lines.items()
            }
            for side, lines in self.arrivals.items()
        }


class Probe(gdb.Breakpoint):
    def __init__(self, line: int, recorder: Recorder) -> None:
        super().__init__(source=SOURCE.name, line=line)
        self.line, self.recorder = line, recorder

    def stop(self) -> bool:
        self.recorder.note(self.line)
        return False


def has_code(line: int) -> bool:
    """On both sides: gdb moves a breakpoint on to the next line that has."""
    try:
        places = gdb.decode_line(f"{SOURCE.name}:{line}")[1]
    except gdb.error:
        return False
    return len(places) > (SOURCE.suffix == ".cu") and all(place.line == line for place in places)


def main() -> None:
    recorder = Recorder()
    lines = SOURCE.read_text(encoding="utf-8").splitlines()
    for number, text in enumerate(lines, 1):
        # The compilers disagree on what has happened by a brace or a heading.
        is_statement = re.search(r"\w", text) and not re.search(
            r"__device__|__global__|^\s*\} else|^def ", text
        )
        if SETTINGS["backwards"] and text.endswith("// @end"):
            gdb.Breakpoint(source=SOURCE.name, line=number, temporary=True)
        elif is_statement and has_code(number):
            Probe(number, recorder)
    gdb.execute("continue")
    if SETTINGS["backwards"]:
        recorder.side = "backwards"
        gdb.execute("reverse-continue")
    Path(SETTINGS["output"]).write_text(json.dumps(recorder.result()), encoding="utf-8")


main()
