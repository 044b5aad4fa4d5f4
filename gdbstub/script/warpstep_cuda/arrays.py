"""`cuda summary` and `cuda save`."""

import array
import math
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import gdb

from .containers import elements_of
from .formats import Format, bare, layout_of
from .stub import unwritten_flags

# Read at a time, so that an array of any size takes little of gdb's memory.
PIECE_BYTES = 1 << 22


@dataclass(frozen=True)
class Array:
    address: int
    number: Format
    shape: tuple[int, ...]

    @property
    def count(self) -> int:
        return math.prod(self.shape)

    def pieces(self) -> Iterator[tuple[int, bytes]]:
        """Each with its address."""
        end = self.address + self.count * self.number.size
        for start in range(self.address, end, PIECE_BYTES):
            yield (
                start,
                bytes(gdb.selected_inferior().read_memory(start, min(PIECE_BYTES, end - start))),
            )

    def index(self, flat: int) -> str:
        text = ""
        for length in reversed(self.shape):
            flat, within = divmod(flat, length)
            text = f"[{within}]{text}"
        return text


def find_array(expression: str) -> Array:
    # gdb itself would fetch all of `FIRST@COUNT`, and refuse more than 64 KiB.
    first, *lengths = re.split(r"@(?![^(]*\))", expression)
    shape = [int(gdb.parse_and_eval(length)) for length in reversed(lengths)]
    value = gdb.parse_and_eval(first)
    if bare(value.type).code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        value = value.referenced_value()
    if bare(value.type).code == gdb.TYPE_CODE_PTR or not (shape or value.type.sizeof):
        raise gdb.GdbError(f"Say how many elements there are, as in `{first.strip()}[0]@100`.")
    if elements := None if shape else elements_of(value):
        value, shape = elements.first.dereference(), [elements.count]
    number, inner = layout_of(value.type)
    if value.address is None:
        raise gdb.GdbError(f"`{first.strip()}` is not in memory.")
    if any(length < 0 for length in shape):
        raise gdb.GdbError("A length is negative.")
    return Array(int(value.address), number, (*shape, *inner))


@contextmanager
def errors_as_messages() -> Iterator[None]:
    try:
        yield
    except (gdb.error, OSError) as error:
        raise gdb.GdbError(str(error)) from error


class Statistics:
    def __init__(self, subject: Array) -> None:
        self.subject = subject
        # Of each kind: how many there are, and the first.
        self.odd: dict[str, tuple[int, int]] = {}
        self.is_checked = False
        self.finite = 0
        self.means: list[tuple[float, int]] = []
        self.least: tuple[float, int] | None = None
        self.most: tuple[float, int] | None = None

    def note(self, kind: str, indices: list[int], base: int) -> None:
        if indices:
            count, first = self.odd.get(kind, (0, base + indices[0]))
            self.odd[kind] = count + len(indices), first

    def add(self, address: int, data: bytes) -> None:
        size = self.subject.number.size
        base = (address - self.subject.address) // size
        flags = unwritten_flags(address, len(data))
        self.is_checked = flags is not None
        skipped = {flag.start() // size for flag in re.finditer(b"\1", flags or b"")}
        self.note("unwritten", sorted(skipped), base)
        values = self.subject.number.decode(data)
        strange = [
            i for i, value in enumerate(values) if not math.isfinite(value) and i not in skipped
        ]
        self.note("NaN", [index for index in strange if math.isnan(values[index])], base)
        self.note("infinite", [index for index in strange if math.isinf(values[index])], base)
        skipped.update(strange)
        kept = [index for index in range(len(values)) if index not in skipped]
        if not kept:
            return
        low, high = min(kept, key=values.__getitem__), max(kept, key=values.__getitem__)
        if self.least is None or values[low] < self.least[0]:
            self.least = values[low], base + low
        if self.most is None or values[high] > self.most[0]:
            self.most = values[high], base + high
        self.means.append((math.fsum(values[index] / len(kept) for index in kept), len(kept)))
        self.finite += len(kept)

    def lines(self) -> Iterator[tuple[str, str]]:
        subject = self.subject
        digits = ".17g" if subject.number.size == 8 else ".9g"
        shape = " x ".join(map(str, subject.shape))
        yield (
            "elements",
            f"{subject.count} ({shape})" if len(subject.shape) > 1 else str(subject.count),
        )
        for name, extreme in (("minimum", self.least), ("maximum", self.most)):
            if extreme is not None:
                text = format(extreme[0], digits) if subject.number.is_real else int(extreme[0])
                yield name, f"{text} at {subject.index(extreme[1])}" if subject.shape else str(text)
        if self.finite:
            yield (
                "mean",
                f"{math.fsum(mean * (count / self.finite) for mean, count in self.means):.9g}",
            )
        for kind in ("NaN", "infinite", "unwritten"):
            count, first = self.odd.get(kind, (0, 0))
            if kind == "unwritten" and not self.is_checked:
                yield kind, "not known: that takes --check, device memory, and the present"
            else:
                yield (
                    kind,
                    f"{count}, the first at {subject.index(first)}"
                    if count and subject.shape
                    else str(count),
                )


class Summary(gdb.Command):
    """Show an array's range and mean, and count its NaNs, infinities and unwritten elements.
    Usage: cuda summary EXPR"""

    def __init__(self) -> None:
        super().__init__("cuda summary", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if not argument:
            raise gdb.GdbError("Usage: cuda summary EXPR")
        with errors_as_messages():
            statistics = Statistics(find_array(argument))
            for address, data in statistics.subject.pieces():
                statistics.add(address, data)
        gdb.write("".join(f"{name:<10} {text}\n" for name, text in statistics.lines()))


def npy_header(subject: Array) -> bytes:
    number = subject.number
    kind = (
        "f"
        if number.is_real
        else "b"
        if number.code == "?"
        else "u"
        if number.code.isupper()
        else "i"
    )
    size = number.size if number.is_known_to_numpy else 4
    text = repr({"descr": f"<{kind}{size}", "fortran_order": False, "shape": subject.shape})
    start = b"\x93NUMPY\x01\x00"
    text += " " * (-(len(start) + 2 + len(text) + 1) % 64) + "\n"
    return start + len(text).to_bytes(2, "little") + text.encode()


class Save(gdb.Command):
    """Write an array as a NumPy file. bfloat16 and fp8 become float32, which holds them exactly.
    Usage: cuda save EXPR FILE.npy"""

    def __init__(self) -> None:
        super().__init__("cuda save", gdb.COMMAND_DATA, gdb.COMPLETE_EXPRESSION)

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.dont_repeat()
        found = re.fullmatch(r"""(.+?)\s+(?:"([^"]+)"|'([^']+)'|((?:\\ |\S)+))""", argument)
        name = "" if found is None else found[2] or found[3] or found[4].replace("\\ ", " ")
        # Without the suffix, a forgotten name would turn part of the expression into a file.
        if found is None or not name.lower().endswith(".npy"):
            raise gdb.GdbError("Usage: cuda save EXPR FILE.npy")
        path = Path(name).expanduser().resolve()
        with errors_as_messages():
            subject = find_array(found[1])
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                draft = Path(folder) / path.name
                with open(
                    draft, "wb", opener=lambda file, flags: os.open(file, flags, 0o600)
                ) as out:
                    out.write(npy_header(subject))
                    for _, data in subject.pieces():
                        is_plain = subject.number.is_known_to_numpy
                        out.write(
                            data
                            if is_plain
                            else array.array("f", subject.number.decode(data)).tobytes()
                        )
                draft.replace(path)
        gdb.write(f"Wrote {subject.count} elements to {path}.\n")


Summary()
Save()
