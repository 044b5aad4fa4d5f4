"""Shows narrow floats as numbers, containers as their elements, and unwritten values as such."""

from collections.abc import Iterator
from typing import Any

import gdb

from .containers import Elements, elements_of
from .formats import Format, bare, narrow_format
from .stub import unwritten_flags

SCALARS = (
    gdb.TYPE_CODE_INT,
    gdb.TYPE_CODE_FLT,
    gdb.TYPE_CODE_PTR,
    gdb.TYPE_CODE_BOOL,
    gdb.TYPE_CODE_ENUM,
    gdb.TYPE_CODE_CHAR,
)
Children = Iterator[tuple[str, gdb.Value]]


class Text:
    def __init__(self, text: str) -> None:
        self.text = text

    def to_string(self) -> str:
        return self.text


class Sequence:
    def __init__(self, elements: Elements) -> None:
        self.elements = elements

    def to_string(self) -> str | None:
        return self.elements.title or None

    def children(self) -> Children:
        first = self.elements.first
        return ((f"[{index}]", first[index]) for index in range(self.elements.count))

    def display_hint(self) -> str:
        return "array"


def unwritten_count(value: gdb.Value, size: int) -> int:
    address = value.address
    if address is None or value.is_optimized_out:
        return 0
    return (unwritten_flags(int(address), size) or b"").count(1)


def unwritten_printer(value: gdb.Value, kind: gdb.Type) -> Text | Sequence | None:
    count = unwritten_count(value, kind.sizeof)
    if count == 0:
        return None
    if count == kind.sizeof:
        return Text("<unwritten>")
    if kind.code != gdb.TYPE_CODE_ARRAY:
        return Text("<partly unwritten>")
    # gdb would fold written and unwritten zeros into one run.
    return Sequence(Elements("", value[0].address, kind.sizeof // kind.target().sizeof))


def narrow_printer(value: gdb.Value, number: Format, count: int) -> Text:
    bits = int(value["__x"]).to_bytes(count * number.size, "little")
    texts = [f"{each:.5g}" if number.size == 2 else f"{each:.9g}" for each in number.decode(bits)]
    return Text(texts[0] if count == 1 else "{" + ", ".join(texts) + "}")


def find_printer(value: gdb.Value) -> Any:
    kind = bare(value.type)
    narrow = narrow_format(kind)
    try:
        if narrow or kind.code in SCALARS or kind.code == gdb.TYPE_CODE_ARRAY:
            if marked := unwritten_printer(value, kind):
                return marked
            return narrow_printer(value, *narrow) if narrow else None
        elements = elements_of(value)
    except (gdb.error, gdb.GdbError):
        # gdb says what is wrong when it prints the value itself.
        return None
    return Sequence(elements) if elements else None


gdb.pretty_printers.append(find_printer)
