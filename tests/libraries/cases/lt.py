"""cuBLASLt: types, layouts, pointer modes, scales and epilogues."""

import itertools
from collections.abc import Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from tests.libraries.cases.blas import COMPUTE
from tests.libraries.cases.device import (
    CUDA,
    REAL,
    TYPES,
    Buffer,
    Cases,
    Library,
    driver,
    filled,
    host,
    scrambled,
)

# The number and the type of each attribute of a product.
ATTRIBUTES = {
    "mode": (2, "i32"),
    "transa": (3, "i32"),
    "transb": (4, "i32"),
    "transc": (5, "i32"),
    "fill": (6, "i32"),
    "epilogue": (7, "i32"),
    "bias": (8, "i64"),
    "bias_stride": (10, "i64"),
    "aux": (11, "i64"),
    "aux_ld": (12, "i64"),
    "aux_stride": (13, "i64"),
    "alpha_stride": (14, "i64"),
    "a_scale": (17, "i64"),
    "b_scale": (18, "i64"),
    "c_scale": (19, "i64"),
    "d_scale": (20, "i64"),
    "amax": (21, "i64"),
    "aux_type": (22, "i32"),
    "aux_scale": (23, "i64"),
    "aux_amax": (24, "i64"),
    "fast": (25, "i8"),
    "bias_type": (26, "i32"),
    "a_mode": (31, "i32"),
    "b_mode": (32, "i32"),
}
EPILOGUES = [1, 2, 4, 6, 32, 36, 130, 134, 136, 152, 160, 164, 192, 208, 256, 512]


@cache
def lt() -> tuple[Library, int, Buffer]:
    driver()
    library = Library(f"libcublasLt.so.{CUDA}", "cublasLt")
    return library, library.create("Create"), Buffer("u8", np.zeros(8 << 20, np.uint8))


def matrix(
    name: str, shape: tuple[int, int], given: Mapping[str, Any]
) -> tuple[int, Buffer, Buffer]:
    """A layout, the data, and what to pass for it."""
    library = lt()[0]
    kind = given["types"].split()["ABCD".index(name)]
    rows, columns = given.get(f"shape{name}", shape)
    order, batch = given.get(f"order{name}", 0), given.get(f"batch{name}", given.get("batch", 1))
    ld = given.get(f"ld{name}", (columns if order else rows) + 16)
    size = (max(rows, columns) + 16) * (rows if order else columns)
    data = filled(kind, size * given.get("batch", 1), ord(name))
    layout = library.create("MatrixLayoutCreate", TYPES[kind].code, rows, columns, ld)
    settings = {1: host("i32", order), 5: host("i32", batch), 6: host("i64", size * (batch > 1))}
    if given.get("lists"):
        settings[8] = host("i32", 1)
    for attribute, value in settings.items():
        library.must("MatrixLayoutSetAttribute", layout, attribute, value, value.nbytes)
    return layout, data, Buffer("i64", [data.at(size), data.at(0)]) if given.get("lists") else data


def buffers_of(given: Mapping[str, Any]) -> dict[str, Buffer]:
    """What the attributes point to."""
    a, _, c, d = given["types"].split()
    usual = ("T" if d == "S" else c) if a.startswith("e") else "S" if a == "i8" else d
    epilogue, buffers = given.get("epilogue", 1), {}
    if epilogue & (4 | 16 | 256 | 512):
        buffers["bias"] = filled(given.get("bias_type", usual), 128, 5)
    if epilogue & 128 and epilogue & (2 | 8):
        buffers["aux"] = Buffer("u8", scrambled(1024, 6) % 256)
    elif epilogue & 128:
        buffers["aux"] = filled(given.get("aux_type", d), 4096, 6)
    for salt, name in enumerate(given.get("scales", "").split()):
        buffers[name] = Buffer("S", 2.0 ** (scrambled(1024, salt) % 3) / 8)
    return buffers


def multiply(given: Mapping[str, Any]) -> Sequence[Any]:
    library, handle, workspace = lt()
    m, n, k = given.get("sizes", (32, 16, 48))
    shapes = [(k, m) if given.get("transa") else (m, k), (n, k) if given.get("transb") else (k, n)]
    made = [
        matrix(name, shape, given)
        for name, shape in zip("ABCD", [*shapes, (m, n), (m, n)], strict=True)
    ]
    layouts, data, passed = (list(column) for column in zip(*made, strict=True))
    scale = given.get("scale", "S")
    product = library.create("MatmulDescCreate", given.get("compute", 68), TYPES[scale].code)
    buffers = buffers_of(given)
    values: dict[str, Any] = {name: buffer.address for name, buffer in buffers.items()}
    if "aux" in buffers:
        values["aux_ld"] = 128 if buffers["aux"].type == TYPES["u8"] else 48
    values |= {name: value for name, value in given.items() if name in ATTRIBUTES}
    for name, value in values.items():
        number, kind = ATTRIBUTES[name]
        word = np.array([TYPES[value].code if name.endswith("type") else value], TYPES[kind].stored)
        if status := library("MatmulDescSetAttribute", product, number, word, word.nbytes):
            return [name, status]

    preference, room = library.create("MatmulPreferenceCreate"), host("i64", workspace.initial.size)
    library.must("MatmulPreferenceSetAttribute", preference, 1, room, 8)
    choice, found = host("i64", *[0] * 12), host("i32", 0)
    asked = library(
        "MatmulAlgoGetHeuristic", handle, product, *layouts, preference, 1, choice, found
    )
    mode = given.get("mode", 0)
    alpha: object = host(scale, given.get("alpha", 2 + 1j))
    beta: object = host(scale, given.get("beta", -1 + 2j))
    if mode:
        alpha, beta = filled(scale, 128, 7), filled(scale, 128, 8) if mode < 3 else beta
    if given.get("in_place"):
        passed[2] = passed[3]
    a, b, c, d = zip(passed, layouts, strict=True)
    algorithm = choice if found[0] and not given.get("no_algorithm") else None
    operands = (alpha, *a, *b, beta, *((None, c[1]) if given.get("no_c") else c), *d)
    status = library("Matmul", handle, product, *operands, algorithm, workspace, int(room[0]), None)
    for layout in layouts:
        library.must("MatrixLayoutDestroy", layout)
    library.must("MatmulDescDestroy", product)
    library.must("MatmulPreferenceDestroy", preference)
    return [asked, int(found[0]), status, *data, *buffers.values()]


def transform(given: Mapping[str, Any]) -> Sequence[Any]:
    library, handle, _ = lt()
    shapes = [(5, 3) if given.get(flag) else (3, 5) for flag in ("transa", "transb", "")]
    a, b, c = (matrix(name, shape, given) for name, shape in zip("ABC", shapes, strict=True))
    scale = given.get("scale", "S")
    description = library.create("MatrixTransformDescCreate", TYPES[scale].code)
    for number, name in ((2, "transa"), (3, "transb")):
        value = host("i32", given.get(name, 0))
        library.must("MatrixTransformDescSetAttribute", description, number, value, 4)
    second = (host(scale, 0), None, None) if given.get("no_b") else (host(scale, -1), b[1], b[0])
    operands = (host(scale, 2), a[1], a[0], *second, c[1], c[0])
    return [library("MatrixTransform", handle, description, *operands, None), c[1]]


def attributes() -> Sequence[Any]:
    """The size and the default of each."""
    library = lt()[0]
    results: list[Any] = []
    for kind, arguments, known in (
        ("MatmulDesc", (68, 0), [*range(9), *range(10, 16), *range(17, 27), *range(31, 38), 99]),
        ("MatrixLayout", (2, 3, 4, 5), [*range(9), 99]),
        ("MatmulPreference", (), [0, 1, 3, 5, 6, 7, 8, 9, 12, 99]),
        ("MatrixTransformDesc", (1,), [0, 1, 2, 3, 99]),
    ):
        handle = library.create(kind + "Create", *arguments)
        for number in known:
            size, value = host("i64", 0), host("i64", 0)
            results.append(library(kind + "GetAttribute", handle, number, None, 0, size))
            results.append(
                library(kind + "GetAttribute", handle, number, value, int(size[0]), None)
            )
            results += [int(size[0]), int(value[0])]
            results.append(library(kind + "SetAttribute", handle, number, value, int(size[0]) + 1))
    return results


def case(types: str, **given: Any) -> Cases:
    label = " ".join(f"{key}={value}" for key, value in given.items())
    yield f"{types}: {label}", partial(multiply, {"types": types, **given})


def good() -> Cases:
    floats, halves = "S S S S", "T T T T"
    for transa, transb in itertools.product(range(3), range(3)):
        yield from case("C C C C", scale="C", transa=transa, transb=transb, sizes=(5, 3, 7))
    for a, b, d, transa in itertools.product(range(2), repeat=4):
        yield from case(floats, orderA=a, orderB=b, orderC=d, orderD=d, transa=transa)
    for mode in range(5):
        yield from case(floats, mode=mode, transa=1)
        yield from case(halves, mode=mode, transa=1)
        yield from case("H H H H", mode=mode, transa=1)
        yield from case("D D D D", mode=mode, transa=1, compute=70, scale="D")
        yield from case("e4m3 e4m3 T T", mode=mode, transa=1)
        yield from case("i8 i8 i8 i8", mode=mode, transa=1, compute=72)
        yield from case("i8 i8 i32 i32", mode=mode, transa=1, compute=72, scale="i32")
    yield from case("i8 i8 i8 i8", mode=4, transa=1, compute=72, batch=2, alpha_stride=64)
    yield from case(floats, mode=4, batch=2, alpha_stride=64)
    yield from case(floats, batch=2)
    yield from case(floats, batch=2, lists=True)
    yield from case(floats, in_place=True, no_algorithm=True)
    yield from case(floats, no_c=True, beta=0)
    yield from case(floats, ldC=40)
    for types, epilogue in itertools.product((floats, halves, "H H H H"), EPILOGUES):
        flags = {"transb": 1} if epilogue >= 256 else {}
        yield from case(types, epilogue=epilogue, alpha=0.125, **flags)
    for epilogue in (134, 152, 164, 208, 256, 512):
        stride = 4096 if epilogue in (134, 152) else 1024
        flags = {"transb": 1} if epilogue >= 256 else {}
        yield from case(
            halves, epilogue=epilogue, batch=2, bias_stride=64, aux_stride=stride, **flags
        )
    yield from case(halves, epilogue=4, batch=2)
    for epilogue in (130, 136):
        yield from case(floats, epilogue=epilogue, sizes=(24, 3, 8))
    fp8 = "e4m3 e4m3 T T"
    for types in (fp8, "e4m3 e5m2 S S", "e4m3 e4m3 T e4m3", "e5m2 e4m3 H e5m2"):
        outputs = " d_scale amax" * (types.split()[3][0] == "e")
        yield from case(types, transa=1, scales="a_scale b_scale" + outputs, fast=1)
        yield from case(types, transa=1, scales="a_scale b_scale" + outputs, epilogue=6)
    yield from case("e4m3 e4m3 H e4m3", transa=1, alpha=16)
    scales = "a_scale d_scale amax aux_scale aux_amax"
    yield from case("e4m3 e4m3 H e4m3", transa=1, epilogue=164, aux_type="e4m3", scales=scales)
    for a_mode, b_mode in ((3, 3), (4, 4), (4, 5), (5, 4)):
        modes = {"a_mode": a_mode, "b_mode": b_mode, "sizes": (256, 256, 256)}
        yield from case("e4m3 e4m3 S S", transa=1, scales="a_scale b_scale", **modes)
    yield from case("i8 i8 i8 i8", transa=1, compute=72, alpha=2.5, epilogue=6)
    for given in (
        {"types": "S S S", "transa": 1},
        {"types": "H H S", "transb": 1, "orderC": 1},
        {"types": "S S S", "orderA": 1, "no_b": True},
        {"types": "Z Z Z", "scale": "Z", "transa": 2, "batch": 2},
    ):
        yield f"transform {given}", partial(transform, given)


def typed() -> Cases:
    """Which types and epilogues go together."""
    kinds = ["H", "T", "S", "D", "C", "Z", "i8", "i32"]
    for inputs, output, (compute, real) in itertools.product(kinds[:7], kinds, COMPUTE.items()):
        usual = {"S": "C", "D": "Z"}.get(real, real) if output in REAL else real
        for scale in dict.fromkeys((usual, "S")) if real in ("H", "i32") else [usual]:
            if (
                inputs == output
                or (inputs, output) == ("i8", "i32")
                or (output == "S" and inputs not in REAL)
            ):
                types = f"{inputs} {inputs} {output} {output}"
                yield from case(types, compute=compute, scale=scale, transa=1)
    fp8 = ["e4m3", "e5m2"]
    for a, b, c, d in itertools.product(fp8, fp8, ["H", "T", "S", "e4m3"], ["H", "T", "S", *fp8]):
        yield from case(f"{a} {b} {c} {d}", transa=1)
    for types in ("H T S S", "H H S H", "S S S H", "H H H S"):
        yield from case(types)
    for epilogue in (2, 4, 36, 130, 164, 192, 512):
        yield from case("D D D D", compute=70, scale="D", epilogue=epilogue, transb=1)
        yield from case("C C C C", scale="C", epilogue=epilogue, transb=1)
        yield from case("i8 i8 i32 i32", compute=72, scale="i32", epilogue=epilogue, transa=1)
        yield from case("S S S S", epilogue=epilogue, orderC=1, orderD=1)
    for bias_type in ("S", "H", "T"):
        for types in ("T T T T", "T T S S", "S S S S"):
            yield from case(types, epilogue=4, bias_type=bias_type)
    for change in (
        {},
        {"transa": 1, "transb": 1},
        {"transa": 1, "ldA": 56},
        {"transa": 1, "ldB": 50},
        {"transa": 1, "sizes": (20, 16, 48)},
        {"transa": 1, "sizes": (32, 3, 48)},
    ):
        yield from case("e4m3 e4m3 T T", **change)
        yield from case("i8 i8 i32 i32", compute=72, scale="i32", **change)
    yield from case("S S S S", scales="a_scale")
    yield from case("T T T T", scales="amax")
    yield from case("e4m3 e4m3 T T", transa=1, scales="d_scale")
    yield from case("e4m3 e4m3 T T", transa=1, scales="c_scale")
    yield from case("e4m3 e4m3 T T", transa=1, scales="amax")


def bad() -> Cases:
    yield "attributes", attributes
    trials: list[dict[str, Any]] = [{f"ld{name}": 20} for name in "ABCD"]
    trials += [{f"shape{name}": (16, 16)} for name in "ABCD"]
    trials += [
        {"orderA": 1, "ldA": 40},
        {"orderC": 1},
        {"batch": 2, "batchA": 1},
        {"batch": 2, "batchD": 1},
        {"transa": 5},
        {"transc": 1},
        {"fill": 1},
        {"mode": 9},
        {"epilogue": 3},
        {"epilogue": 4, "bias": 0},
        {"epilogue": 160, "aux": 0},
        {"epilogue": 160, "aux_ld": 24},
        {"epilogue": 160, "aux_ld": 36},
        {"epilogue": 130, "aux_ld": 64},
        {"in_place": True, "ldC": 40},
        {"no_c": True},
        {"sizes": (32, 16, 0)},
    ]
    for trial in trials:
        yield from case("S S S S", **trial)


FAMILIES = {"lt": good, "lt_types": typed, "lt_mistakes": bad}
