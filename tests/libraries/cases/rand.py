"""cuRAND: each generator, ordering and distribution, from offsets and across calls."""

import ctypes
import itertools
import zlib
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from tests.libraries.cases.device import TYPES, Buffer, Cases, Library, driver

XORWOW, MRG32K3A, PHILOX, SOBOL32, SOBOL64 = 101, 121, 161, 201, 203
DISTRIBUTIONS = {
    "": "i32",
    "LongLong": "i64",
    "Uniform": "S",
    "UniformDouble": "D",
    "Normal": "S",
    "NormalDouble": "D",
    "LogNormal": "S",
    "LogNormalDouble": "D",
}


@cache
def rand() -> Library:
    driver()
    return Library("libcurand.so.10", "curand")


def draw(generator: int, name: str, count: int, on_host: bool) -> list[Any]:
    kind = DISTRIBUTIONS[name]
    real = ctypes.c_float if kind == "S" else ctypes.c_double
    moments = [real(0.5), real(0.25)] if "Normal" in name else []
    values = np.zeros(count + 1, TYPES[kind].stored)
    target = values if on_host else Buffer(kind, values)
    status = rand()("Generate" + name, generator, target, count, *moments)
    values = target.read() if isinstance(target, Buffer) else values
    # Bits and uniform numbers are exact. Normal ones pass through the GPU's approximations.
    return [status, *([values[:4], values[-5:], values] if moments else [zlib.crc32(values.data)])]


def run(kind: int, steps: Sequence[tuple[str, int]], on_host: bool = False) -> Sequence[Any]:
    library = rand()
    generator = library.create("CreateGenerator" + "Host" * on_host, kind)
    results: list[Any] = []
    for name, value in steps:
        if name in DISTRIBUTIONS:
            results += draw(generator, name, value, on_host)
        else:
            results.append(library(name, generator, value))
    return [*results, library("DestroyGenerator", generator)]


def case(kind: int, *steps: tuple[str, int], on_host: bool = False) -> Cases:
    yield f"{kind} {steps} {on_host}", partial(run, kind, steps, on_host)


SEED, OFFSET = "SetPseudoRandomGeneratorSeed", "SetGeneratorOffset"
ORDERING, DIMENSIONS = "SetGeneratorOrdering", "SetQuasiRandomGeneratorDimensions"


def good() -> Cases:
    pseudo = [name for name in DISTRIBUTIONS if name != "LongLong"]
    for kind, around in ((XORWOW, 4096), (MRG32K3A, 81920), (PHILOX, 262144)):
        seed = (SEED, 0x123456789ABCDEF)
        for ordering, offset in itertools.product(
            (100, 101, 103), (0, 7, around + 3, (1 << 62) + 5)
        ):
            mixed = [(name, 6) for name in pseudo]
            steps = [seed, (ORDERING, ordering), (OFFSET, offset), ("", 3), *mixed]
            yield from case(kind, *steps, ("", around + 9 if offset == 7 else 9), *mixed)
        for name in pseudo:
            yield from case(kind, (name, 2 * around + 10), ("", 9))
        yield from case(kind, ("", 9), (SEED, 5), ("", 9), (OFFSET, 2), ("", 9), (SEED, 5), ("", 9))
        yield from case(kind, ("", 9), ("GenerateSeeds", 0), ("", 9), (ORDERING, 103), ("", 9))
        yield from case(kind, seed, ("", 5000), ("Uniform", 7), ("NormalDouble", 8), on_host=True)
        for name in pseudo:
            yield from case(
                kind, (name, 10), (SEED, 5), ("", 9), (name, around + 2), (SEED, 6), ("", 9)
            )
    yield from case(SOBOL32, ("", 9), (DIMENSIONS, 3), ("", 9), (DIMENSIONS, 2), ("", 8))
    yield from case(100, ("", 9), ("", 0))
    for kind, bits in ((SOBOL32, ""), (200, ""), (SOBOL64, "LongLong")):
        for dimensions, offset in itertools.product((1, 3, 3000), (0, 1001)):
            names = [bits, *pseudo[1:], bits]
            steps = [(name, dimensions * 6) for name in names]
            yield from case(kind, (DIMENSIONS, dimensions), (OFFSET, offset), *steps)


def bad() -> Cases:
    for kind in (XORWOW, MRG32K3A, PHILOX, SOBOL32, SOBOL64):
        yield from case(kind, ("Normal", 3), ("LogNormalDouble", 5), ("LongLong", 2), ("", 2))
        yield from case(kind, *((ORDERING, ordering) for ordering in (0, 100, 101, 103, 104, 201)))
        yield from case(
            kind, (SEED, 1), (DIMENSIONS, 0), (DIMENSIONS, 20001), (DIMENSIONS, 3), ("Uniform", 4)
        )
    yield "unknown type", lambda: [rand()("CreateGenerator", np.zeros(1), 7)]
    yield "no generator", lambda: [rand()(name, None, 0) for name in (SEED, "DestroyGenerator")]


FAMILIES = {"rand": good, "rand_mistakes": bad}
