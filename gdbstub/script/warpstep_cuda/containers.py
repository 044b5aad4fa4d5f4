"""Finds the elements of spans, Thrust's vectors and wmma's fragments."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import gdb

from .formats import bare

CONTAINER = re.compile(
    r"(?:[\w:]+::)?(span|fragment|(?:device|host|universal)_vector|vector_base)<(.*)>"
)
DYNAMIC_EXTENT = (1 << 64) - 1


@dataclass(frozen=True)
class Elements:
    title: str
    first: gdb.Value
    """A pointer."""
    count: int


def members(value: gdb.Value) -> Iterator[tuple[str, gdb.Value]]:
    """Each member that is no class, with its dotted path; bases add nothing to the path."""
    for field in bare(value.type).fields():
        if not hasattr(field, "bitpos") or field.type is None:
            continue
        member, name = value[field], "" if field.is_base_class else f".{field.name}"
        if bare(field.type).code == gdb.TYPE_CODE_STRUCT:
            yield from ((name + path, inner) for path, inner in members(member))
        else:
            yield name, member


def find(value: gdb.Value, pattern: str, code: int) -> gdb.Value | None:
    return next(
        (
            member
            for path, member in members(value)
            if re.search(pattern, path) and bare(member.type).code == code
        ),
        None,
    )


def elements_of(value: gdb.Value) -> Elements | None:
    kind = bare(value.type)
    found = CONTAINER.fullmatch(kind.name or "") if kind.code == gdb.TYPE_CODE_STRUCT else None
    if found is None or value.is_optimized_out:
        return None
    name, arguments = found[1], [word.strip().rpartition("::")[2] for word in found[2].split(",")]
    if name == "fragment":
        own = find(value, r"^\.x$", gdb.TYPE_CODE_ARRAY)
        if own is None or own.address is None or len(arguments) < 5:
            return None
        title = f"this lane's part of a {'x'.join(arguments[1:4])} {arguments[0]}"
        return Elements(title, own[0].address, own.type.sizeof // own[0].type.sizeof)
    if name == "span":
        first = find(value, r"^\.(__data_?|_M_ptr)$", gdb.TYPE_CODE_PTR)
        size = find(value, r"^\.(__size_?|_M_extent\._M_extent_value)$", gdb.TYPE_CODE_INT)
    else:
        first = find(value, r"^\.m_storage\.m_begin\.", gdb.TYPE_CODE_PTR)
        size = find(value, r"^\.m_size$", gdb.TYPE_CODE_INT)
    extent = re.fullmatch(r"(\d+)[uUlL]*", arguments[-1])
    count = int(size) if size is not None else int(extent[1]) if extent else DYNAMIC_EXTENT
    if first is None or count == DYNAMIC_EXTENT:
        return None
    return Elements(
        f"{name if name != 'vector_base' else 'vector'} of length {count}", first, count
    )
