"""The element types of arrays, narrow floats among them."""

import array
import math
import re
import struct
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import gdb

NARROW = re.compile(r"__half|__nv_bfloat16|__nv_fp8(?:x([24]))?_(e4m3|e5m2|e8m0)")


def fp8_value(bits: int, name: str) -> float:
    if name == "e8m0":
        return math.nan if bits == 0xFF else 2.0 ** (bits - 127)
    if name == "e5m2":
        return float(struct.unpack("<e", bytes([0, bits]))[0])
    exponent, fraction = bits >> 3 & 15, bits & 7
    if (exponent, fraction) == (15, 7):
        return math.nan
    magnitude = (8 + fraction) * 2.0 ** (exponent - 10) if exponent else fraction * 2.0**-9
    return -magnitude if bits & 0x80 else magnitude


@cache
def fp8_values(name: str) -> list[float]:
    return [fp8_value(bits, name) for bits in range(256)]


@dataclass(frozen=True)
class Format:
    """A type of number. `code` is the struct module's, or the name of a narrow float."""

    code: str
    size: int

    @property
    def is_real(self) -> bool:
        return len(self.code) > 1 or self.code in "efd"

    @property
    def is_known_to_numpy(self) -> bool:
        return len(self.code) == 1

    def decode(self, data: bytes) -> Sequence[float]:
        if self.code == "bf16":
            words = bytearray(2 * len(data))
            words[2::4], words[3::4] = data[0::2], data[1::2]
            return array.array("f", words)
        if not self.is_known_to_numpy:
            return array.array("f", map(fp8_values(self.code).__getitem__, data))
        if self.code in "e?":
            return struct.unpack(f"<{len(data) // self.size}{self.code}", data)
        return array.array(self.code, data)


def bare(kind: gdb.Type) -> gdb.Type:
    return kind.strip_typedefs().unqualified()


def narrow_format(kind: gdb.Type) -> tuple[Format, int] | None:
    """For the classes of CUDA's headers: the format, and how many are packed."""
    found = NARROW.fullmatch(kind.name or "") if kind.code == gdb.TYPE_CODE_STRUCT else None
    if found is None:
        return None
    if found[2]:
        return Format(found[2], 1), int(found[1] or 1)
    return Format("e" if found[0] == "__half" else "bf16", 2), 1


def layout_of(kind: gdb.Type) -> tuple[Format, list[int]]:
    """A type as an array of numbers. A struct whose members are all alike is one more dimension."""
    kind = bare(kind)
    size = kind.sizeof
    if narrow := narrow_format(kind):
        return narrow[0], [narrow[1]] if narrow[1] > 1 else []
    if kind.code == gdb.TYPE_CODE_ARRAY and kind.target().sizeof:
        inner, shape = layout_of(kind.target())
        return inner, [size // kind.target().sizeof, *shape]
    if kind.code == gdb.TYPE_CODE_FLT and size in (2, 4, 8):
        return Format("bf16" if kind.name == "__bf16" else {2: "e", 4: "f", 8: "d"}[size], size), []
    if kind.code == gdb.TYPE_CODE_BOOL and size == 1:
        return Format("?", 1), []
    if kind.code in (gdb.TYPE_CODE_INT, gdb.TYPE_CODE_CHAR, gdb.TYPE_CODE_ENUM) and size <= 8:
        code = {1: "b", 2: "h", 4: "i", 8: "q"}[size]
        return Format(code if gdb.Value(-1).cast(kind) < 0 else code.upper(), size), []
    if kind.code == gdb.TYPE_CODE_STRUCT:
        members = [field.type for field in kind.fields() if hasattr(field, "bitpos") and field.type]
        is_dense = sum(member.sizeof for member in members) == size
        if members and is_dense and not any(field.bitsize for field in kind.fields()):
            first, *others = map(layout_of, members)
            if all(other == first for other in others):
                return (first[0], [len(members), *first[1]]) if others else first
    raise gdb.GdbError(f"`{kind}` is not a number, nor made of numbers of one type.")
