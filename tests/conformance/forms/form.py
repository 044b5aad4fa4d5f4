"""An instruction form, and the pattern language that lists forms."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass

INPUT_REGISTERS = ("a", "b", "c", "e")
INTEGERS = ("u16", "u32", "u64", "s16", "s32", "s64")
BITS = ("b16", "b32", "b64")
HALVES = ("f16", "f16x2", "bf16", "bf16x2")


@dataclass(frozen=True)
class Form:
    """PTX that computes the register `d` from the registers `a`, `b`, `c` and `e`.

    `result` is a PTX type, and `inputs` are kinds of value (see inputs.py). The text may use the
    scratch registers p, q (.pred), h0-h3, r0-r7 and x0-x3 (16, 32 and 64 bits), the case's
    number `index`, and the addresses `own_global` and `own_shared` (16 bytes for each thread),
    `warp_global` and `warp_shared` (those of the warp's first thread).
    """

    text: str
    result: str
    inputs: tuple[str, ...]
    debug: bool = False
    version: str = "8.2"


def width(kind: str) -> int:
    """The bits in a register that holds this type or kind of value; 8 for a predicate."""
    if kind == "pred":
        return 8
    match = re.search(r"(\d+)(x2)?$", kind)
    assert match, kind
    return max(16, int(match[1]) * (2 if match[2] else 1))


def expand(pattern: str) -> Iterator[str]:
    """Every choice among the alternatives: `add<|.sat>.s32` gives `add.s32` and `add.sat.s32`."""
    parts = [
        part.split("|") if i % 2 else [part] for i, part in enumerate(re.split("[<>]", pattern))
    ]
    return ("".join(choice) for choice in itertools.product(*parts))


def forms(pattern: str, result: str, *inputs: str) -> Iterator[Form]:
    """The forms of a pattern. A bare instruction name gets the operands `d, a, b...`."""
    if " " not in pattern:
        pattern += " " + ", ".join(("d", *INPUT_REGISTERS[: len(inputs)]))
    return (Form(text + ";", result, inputs) for text in expand(pattern))


def uniform(pattern: str, types: tuple[str, ...], operands: int) -> Iterator[Form]:
    """Forms whose result and operands all have the type that ends the name."""
    for name in types:
        yield from forms(f"{pattern}.{name}", name, *[name] * operands)
