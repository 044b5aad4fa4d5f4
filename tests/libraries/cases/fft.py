"""cuFFT against NumPy's transforms, and the statuses of bad plans."""

import itertools
from collections.abc import Sequence
from functools import cache, partial
from math import prod
from typing import Any

import numpy as np

from tests.libraries.cases.device import (
    CUDA,
    TYPES,
    Array,
    Buffer,
    Cases,
    Library,
    agrees,
    driver,
    filled,
    host,
    numbers,
)

KINDS = {"C2C": 0x29, "R2C": 0x2A, "C2R": 0x2C, "Z2Z": 0x69, "D2Z": 0x6A, "Z2D": 0x6C}
BATCH = 2


@cache
def fft() -> Library:
    driver()
    return Library(f"libcufft.so.{CUDA - 1}", "cufft")


def places(shape: Sequence[int], embed: Sequence[int], stride: int, distance: int) -> Array:
    """The index of each element of each signal."""
    within = np.ravel_multi_index(tuple(np.indices(shape)), embed) * stride
    return np.add.outer(np.arange(BATCH) * distance, within)


def transform(name: str, shape: tuple[int, ...], layout: str, direction: int) -> Sequence[Any]:
    kinds = [letter.replace("R", "S") for letter in name.split("2")]
    is_real, axes = [kind in "SD" for kind in kinds], tuple(range(1, len(shape) + 1))
    source = numbers("D" if any(is_real) else "Z", BATCH * prod(shape), 1).reshape(BATCH, *shape)
    if is_real[0]:
        wanted = np.fft.rfftn(source, axes=axes)
    elif is_real[1]:
        source, wanted = np.fft.rfftn(source, axes=axes), source * prod(shape)
    else:
        wanted = (
            np.fft.fftn(source, axes=axes)
            if direction < 0
            else np.fft.ifftn(source, axes=axes) * prod(shape)
        )

    arguments: list[object] = []
    indices = []
    for side, own in enumerate((source.shape[1:], wanted.shape[1:])):
        embed, stride = list(own), 1
        if layout == "in place" and is_real[side]:
            embed[-1] = 2 * (own[-1] // 2 + 1)
        if layout == "advanced":
            embed, stride = [size + 1 + side for size in own], 2 + side
        distance = prod(embed) * stride + 2 * (layout == "advanced")
        if layout == "interleaved":
            stride, distance = BATCH, 1
        is_basic = layout in ("basic", "in place")
        arguments += [None, 9, 9] if is_basic else [host("i32", *embed), stride, distance]
        indices.append(places(own, embed, stride, distance))

    library = fft()
    plan = library.create(
        "PlanMany", len(shape), host("i32", *shape), *arguments, KINDS[name], BATCH
    )
    size = 2 * max(int(each.max()) for each in indices) + 4
    laid_out = np.zeros(size, source.dtype)
    laid_out[indices[0]] = source
    given = Buffer(kinds[0], laid_out)
    result = given if layout == "in place" else Buffer(kinds[1], np.full(size, 7))
    status = library("Exec" + name, plan, given, result, direction)
    found = result.read().view(TYPES[kinds[1]].stored)
    spares_gaps = result is given or bool(np.all(np.delete(found, indices[1].ravel()) == 7))
    return [
        status,
        agrees(found[indices[1]], wanted, kinds[1]),
        spares_gaps,
        library("Destroy", plan),
    ]


def narrow(kind: str, code: int, length: int) -> Sequence[Any]:
    library = fft()
    plan, signal = library.create("Create"), numbers("D", 2 * length, 1)
    layout = (None, 1, 1, code)
    status = library(
        "XtMakePlanMany", plan, 1, host("i64", length), *layout, *layout, 1, host("i64", 0), code
    )
    if status:
        return [status]
    data = Buffer(kind, signal)
    status = library("XtExec", plan, data, data, -1)
    return [
        status,
        agrees(data.read().astype(float).view(complex), np.fft.fft(signal.view(complex)), kind),
    ]


def simple(shape: tuple[int, ...], in_two_steps: bool) -> Sequence[Any]:
    library, data = fft(), filled("Z", prod(shape), 1)
    arguments = (*shape, KINDS["Z2Z"], *[1] * (len(shape) == 1))
    if in_two_steps:
        plan = library.create("Create")
        library.must(f"MakePlan{len(shape)}d", plan, *arguments, host("i64", 0))
    else:
        plan = library.create(f"Plan{len(shape)}d", *arguments)
    status = library("ExecZ2Z", plan, data, data, -1)
    return [status, agrees(data.read(), np.fft.fftn(data.initial.reshape(shape)).ravel(), "Z")]


def good() -> Cases:
    shapes = [(1,), (2,), (15,), (64,), (194,), (1009,), (6, 11), (5, 4), (3, 4, 5), (2, 1, 6)]
    layouts = ["basic", "in place", "advanced", "interleaved"]
    for name, shape, layout in itertools.product(KINDS, shapes, layouts):
        for direction in (-1, 1) if name[0] == name[2] else (0,):
            yield (
                f"{name} {shape} {layout} {direction}",
                partial(transform, name, shape, layout, direction),
            )
    for shape, in_two_steps in itertools.product(((12,), (3, 4), (2, 3, 5)), (False, True)):
        yield f"{shape} {in_two_steps}", partial(simple, shape, in_two_steps)
    for kind, code in (("H", 6), ("T", 15)):
        yield f"narrow {kind}", partial(narrow, kind, code, 16)


def misuse() -> Sequence[Any]:
    library, data = fft(), filled("C", 64, 1)
    plan, unmade = library.create("Plan1d", 8, KINDS["C2C"], 1), library.create("Create")
    real, gone = (library.create("Plan1d", 8, KINDS["R2C"], 1) for _ in range(2))
    library.must("Destroy", gone)
    return [
        library("ExecC2C", plan, data, data, 0),
        library("ExecR2C", real, data.address + 4, data.at(32)),
        library("ExecC2C", unmade, data, data, 1),
        library("ExecR2C", gone, data, data),
        library("MakePlan1d", plan, 8, KINDS["C2C"], 1, host("i64", 0)),
        library("GetSize", unmade, host("i64", 0)),
        library("SetStream", 12345, None),
        library("Destroy", gone),
    ]


def plan_status(name: str, *arguments: object) -> Sequence[Any]:
    return [fft()(name, host("i64", 0), *arguments)]


def bad() -> Cases:
    c2c, eight = KINDS["C2C"], host("i32", 8, 8, 8, 8)
    for simple_plan in ((0, c2c, 1), (-1, c2c, 1), (8, 1, 1), (8, c2c, 0), (8, c2c, -1)):
        yield f"Plan1d {simple_plan}", partial(plan_status, "Plan1d", *simple_plan)
    for label, arguments in {
        "rank 0": (0, eight, None, 1, 1, None, 1, 1),
        "rank 4": (4, eight, None, 1, 1, None, 1, 1),
        "no sizes": (1, None, None, 1, 1, None, 1, 1),
        "stride 0": (1, eight, eight, 0, 8, eight, 1, 8),
        "stride -1": (1, eight, eight, 1, 8, eight, -1, 8),
        "distance 0": (1, eight, eight, 1, 0, eight, 1, 8),
        "distance -8": (1, eight, eight, 1, -8, eight, 1, 8),
        "small outer embed": (2, eight, host("i32", 0, 8), 1, 64, eight, 1, 64),
        "small inner embed": (2, eight, host("i32", 8, 4), 1, 64, eight, 1, 64),
        "empty inner embed": (2, eight, host("i32", 8, 0), 1, 64, eight, 1, 64),
        "one embed": (1, eight, eight, 1, 8, None, 1, 8),
    }.items():
        yield label, partial(plan_status, "PlanMany", *arguments, c2c, 2)
    yield "narrow, of 12", partial(narrow, "H", 6, 12)
    yield "misuse", misuse


FAMILIES = {"fft": good, "fft_mistakes": bad}
