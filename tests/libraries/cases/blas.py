"""cuBLAS: every routine in each type and with each flag, and with each argument wrong in turn."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from tests.libraries.cases.device import (
    CUDA,
    REAL,
    TYPES,
    Buffer,
    Cases,
    Library,
    agrees,
    driver,
    filled,
    host,
    numbers,
)

# After the handle. `:r` marks what is real, and `[]` a list of pointers.
GEMM = "transa transb m n k alpha A lda B ldb beta C ldc"
GEMM_LISTS = "transa transb m n k alpha A[] lda B[] ldb beta C[] ldc batch"
GEMM_STRIDES = "transa transb m n k alpha A lda stride B ldb stride beta C ldc stride batch"
GEMV_LISTS = "trans m n alpha A[] lda x[] incx beta y[] incy batch"
GEMV_STRIDES = "trans m n alpha A lda stride x incx stride beta y incy stride batch"
RANK_2K = "uplo trans n k alpha A lda B ldb beta C ldc"
ROUTINES = {
    "Isamax_v2:S Idamax_v2:D Icamax_v2:C Izamax_v2:Z": "n x incx index",
    "Isamin_v2:S Idamin_v2:D Icamin_v2:C Izamin_v2:Z": "n x incx index",
    "Sasum_v2:S Dasum_v2:D Scasum_v2:C Dzasum_v2:Z": "n x incx result:r",
    "Snrm2_v2:S Dnrm2_v2:D Scnrm2_v2:C Dznrm2_v2:Z": "n x incx result:r",
    "axpy_v2:SDCZ": "n alpha x incx y incy",
    "copy_v2:SDCZ swap_v2:SDCZ": "n x incx y incy",
    "dot_v2:SD dotu_v2:CZ dotc_v2:CZ": "n x incx y incy result",
    "scal_v2:SDCZ": "n alpha x incx",
    "sscal_v2:C dscal_v2:Z": "n alpha:r x incx",
    "rot_v2:SDCZ": "n x incx y incy alpha:r beta",
    "srot_v2:C drot_v2:Z": "n x incx y incy alpha:r beta:r",
    "rotg_v2:SDCZ": "beta alpha result:r result",
    "rotm_v2:SD": "n x incx y incy param",
    "rotmg_v2:SD": "alpha alpha beta alpha param",
    "gemv_v2:SDCZ": "trans m n alpha A lda x incx beta y incy",
    "gemvBatched:SDCZ": GEMV_LISTS,
    "gemvStridedBatched:SDCZ": GEMV_STRIDES,
    "gbmv_v2:SDCZ": "trans m n kl ku alpha A lda x incx beta y incy",
    "symv_v2:SDCZ hemv_v2:CZ": "uplo n alpha A lda x incx beta y incy",
    "sbmv_v2:SD hbmv_v2:CZ": "uplo n k alpha A lda x incx beta y incy",
    "spmv_v2:SD hpmv_v2:CZ": "uplo n alpha A x incx beta y incy",
    "trmv_v2:SDCZ trsv_v2:SDCZ": "uplo trans diag n A lda x incx",
    "tbmv_v2:SDCZ tbsv_v2:SDCZ": "uplo trans diag n k A lda x incx",
    "tpmv_v2:SDCZ tpsv_v2:SDCZ": "uplo trans diag n A x incx",
    "ger_v2:SD geru_v2:CZ gerc_v2:CZ": "m n alpha x incx y incy A lda",
    "syr_v2:SDCZ": "uplo n alpha x incx A lda",
    "her_v2:CZ": "uplo n alpha:r x incx A lda",
    "spr_v2:SD hpr_v2:CZ": "uplo n alpha:r x incx A",
    "syr2_v2:SDCZ her2_v2:CZ": "uplo n alpha x incx y incy A lda",
    "spr2_v2:SD hpr2_v2:CZ": "uplo n alpha x incx y incy A",
    "gemm_v2:SDCZ gemm:H gemm3m:CZ": GEMM,
    "gemmBatched:SDCZH gemm3mBatched:C": GEMM_LISTS,
    "gemmStridedBatched:SDCZH gemm3mStridedBatched:C": GEMM_STRIDES,
    "symm_v2:SDCZ hemm_v2:CZ": "side uplo m n alpha A lda B ldb beta C ldc",
    "syrk_v2:SDCZ": "uplo trans n k alpha A lda beta C ldc",
    "herk_v2:CZ": "uplo trans n k alpha:r A lda beta:r C ldc",
    "syr2k_v2:SDCZ syrkx:SDCZ": RANK_2K,
    "her2k_v2:CZ herkx:CZ": RANK_2K.replace("beta", "beta:r"),
    "trmm_v2:SDCZ": "side uplo trans diag m n alpha A lda B ldb C ldc",
    "trsm_v2:SDCZ": "side uplo trans diag m n alpha A lda B ldb",
    "trsmBatched:SDCZ": "side uplo trans diag m n alpha A[] lda B[] ldb batch",
    "geam:SDCZ": "transa transb m n alpha A lda beta B ldb C ldc",
    "dgmm:SDCZ": "side m n A lda x incx C ldc",
    "tpttr:SDCZ": "uplo n A B ldb",
    "trttp:SDCZ": "uplo n A lda B",
}
SIZES = {
    "m": 4,
    "n": 5,
    "k": 3,
    "kl": 1,
    "ku": 2,
    "lda": 7,
    "ldb": 8,
    "ldc": 6,
    "incx": 2,
    "incy": 3,
    "stride": 64,
    "batch": 2,
}
FLAGS = {"trans": 3, "transa": 3, "transb": 3, "uplo": 2, "diag": 2, "side": 2}
SCALARS = {
    "alpha": [2 + 1j],
    "beta": [-1 + 2j],
    "result": [7],
    "index": [7],
    "param": [-1, 2, 3, -2, 1],
}
COMPUTE = {64: "H", 65: "H", 68: "S", 69: "S", 74: "S", 75: "S", 77: "S", 70: "D", 72: "i32"}
LENGTH = 128


@cache
def blas() -> tuple[Library, int]:
    driver()
    library = Library(f"libcublas.so.{CUDA}", "cublas")
    return library, library.create("Create_v2")


def call(name: str, signature: str, kind: str, changes: Mapping[str, Any]) -> Sequence[Any]:
    """`changes` gives arguments, the types of some as `A:type`, and the pointer mode."""
    library, handle = blas()
    values = {**SIZES, **dict.fromkeys(FLAGS, 0), **SCALARS, **changes}
    arguments: list[object] = []
    outputs: list[Any] = []
    for salt, word in enumerate(signature.split()):
        key = word.removesuffix(":r").removesuffix("[]")
        own = values.get(f"{key}:type", REAL.get(kind, kind) if word.endswith(":r") else kind)
        if key.endswith(":type"):
            arguments.append(TYPES[values.get(key, kind)].code)
        elif key in SCALARS and values[key] is not None:
            own = {"index": "i64" if name.endswith("_64") else "i32"}.get(key, own)
            scalar = host(own, *values[key])
            on_device = values.get("mode")
            arguments.append(Buffer(own, TYPES[own].decode(scalar)) if on_device else scalar)
            outputs.append(arguments[-1])
        elif key in ("A", "B", "C", "x", "y"):
            outputs.append(Buffer(own, numbers(own, LENGTH, salt) * values.get(key, 1)))
            listed = [outputs[-1].at(LENGTH // 2), outputs[-1].at(0)]
            arguments.append(Buffer("i64", listed) if word.endswith("[]") else outputs[-1])
        elif name.endswith("_64") or key == "stride" or values[key] is None:
            arguments.append(values[key])
        else:  # a caller may leave anything in the upper half of an int's register
            arguments.append(values[key] & 0xFFFFFFFF | 0x5A5A << 32)
    library.must("SetPointerMode_v2", handle, values.get("mode", 0))
    status = library(name, values.get("handle", handle), *arguments)
    library.must("SetPointerMode_v2", handle, 0)
    return [status, *outputs]


def routines() -> list[tuple[str, str, str]]:
    found = []
    for names, signature in ROUTINES.items():
        for name, kinds in (word.split(":") for word in names.split()):
            found += [
                (name if name[0].isupper() else kind + name, signature, kind) for kind in kinds
            ]
    return found


def case(name: str, signature: str, kind: str, changes: Mapping[str, Any]) -> Cases:
    label = " ".join(f"{key}={value}" for key, value in changes.items())
    yield f"{name} {label}", partial(call, name, signature, kind, changes)


def good() -> Cases:
    for name, signature, kind in routines():
        words = [word.removesuffix(":r").removesuffix("[]") for word in signature.split()]
        flags = [word for word in words if word in FLAGS]
        for choice in itertools.product(*(range(FLAGS[flag]) for flag in flags)):
            chosen = dict(zip(flags, choice, strict=True))
            unused = {"sy": 2, "he": 1}.get(name[1:3]) if kind in REAL else None
            if unused is None or chosen.get("trans") != unused:
                yield from case(name, signature, kind, chosen)
        yield from case(name, signature, kind, {"mode": 1})
        if name[1:] not in ("rotg_v2", "rotmg_v2", "tpttr", "trttp"):
            yield from case(name + "_64", signature, kind, {})
        if kind not in "SZ":
            continue
        if "incx" in words:
            yield from case(name, signature, kind, {"incx": -2, "incy": -1})
        if "beta" in words and "rot" not in name:
            scaled = "B" if "geam" in name else "C" if "C" in words else "y"
            yield from case(name, signature, kind, {"beta": [0], scaled: np.nan})
        # The other routines multiply by a zero alpha, though the manual says that they need not.
        if name[1:] in ("axpy_v2", "scal_v2", "gemv_v2", "gemm_v2", "syr_v2", "geam"):
            yield from case(
                name, signature, kind, {"alpha": [0], words[words.index("alpha") + 1]: np.nan}
            )
        for size in ("m", "n", "k", "batch"):
            if size in words:
                yield from case(name, signature, kind, {size: 0})
    for flag in (-2, 0, 1):
        yield from case("Drotm_v2", ROUTINES["rotm_v2:SD"], "D", {"param": [flag, 2, 3, -2, 1]})
    for a, b in itertools.product((0, 3, -3), (0, 4, -2)):
        for kind in "SZ":
            changes = {"beta": [a * (1 + 1j)], "alpha": [b]}
            yield from case(f"{kind}rotg_v2", ROUTINES["rotg_v2:SDCZ"], kind, changes)
    for inputs, output in ("HH", "HS", "TT", "TS"):
        types = {"A:type": inputs, "x:type": inputs, "y:type": output}
        yield from case(f"{inputs}S{output}gemvBatched", GEMV_LISTS, "S", types)
        yield from case(f"{inputs}S{output}gemvStridedBatched", GEMV_STRIDES, "S", types)
    for kind, (name, make) in itertools.product("SDCZ", SOLVERS.items()):
        yield f"{kind}{name}", partial(make, kind)
    for kind in ("S", "D", "H"):
        yield f"grouped {kind}", partial(grouped, kind)
    for kind, turns in itertools.product("SDCZT", ((0, 0), (2, 1))):
        yield f"large {kind} {turns}", partial(large, kind, *turns)
    yield "helpers", helpers


def bad() -> Cases:
    for name, signature, kind in routines():
        if kind not in "SZ":
            continue
        words = signature.split()
        # The real gemv checks little but lda, and many routines crash on a null pointer.
        is_gemv = "gemv" in name
        trials: list[dict[str, Any]] = [] if is_gemv else [{"handle": None}]
        for word in words:
            if is_gemv and word in ("trans", "incy", "batch"):
                continue
            if word in ("m", "n", "k", "kl", "ku", "batch"):
                trials.append({word: -1})
            elif word in FLAGS:
                trials += [{word: value} for value in (1, 2, 7) if value > 1 or "he" in name]
            elif word.startswith("inc"):
                trials.append({word: 0, "n": 1})
            elif word.startswith("ld"):
                flipped = {
                    flag: 1 + ("her" in name and flag == "trans") for flag in FLAGS if flag in words
                }
                trials += [{word: size, **flags} for size in (2, 3, 4) for flags in ({}, flipped)]
                trials.append({word: 0, "m": 0, "n": 0, "k": 0})
            elif word in ("alpha", "beta") and name[1:] in ("gemm_v2", "gbmv_v2", "geam"):
                trials.append({word: None})
        for trial in {str(trial): trial for trial in trials}.values():
            yield from case(name, signature, kind, trial)


def typed() -> Cases:
    """Which types the Ex forms take."""
    kinds = ["H", "T", "S", "D", "C", "Z", "i8", "i32"]
    sizes = {"m": 4, "n": 4, "k": 4, "lda": 8, "ldb": 8, "ldc": 8}
    gemm = "transa transb m n k alpha A A:type lda B B:type ldb beta C C:type ldc"
    for inputs, output in itertools.product(kinds, kinds):
        types = {**sizes, "A:type": inputs, "B:type": inputs, "C:type": output}
        for compute, real in COMPUTE.items():
            kind = {"S": "C", "D": "Z"}.get(real, real) if output in REAL else real
            changes = {**types, "compute": compute, "algo": -1}
            yield from case("GemmEx", gemm + " compute algo", kind, changes)
        for name in ("SgemmEx", "CgemmEx"):
            yield from case(name, gemm, name[0], types)
    mixed = {**sizes, "A:type": "H", "B:type": "H", "compute": 68, "algo": 99}
    strided = gemm.replace("lda", "lda stride").replace("ldb", "ldb stride") + " stride"
    listed = gemm.replace("A ", "A[] ").replace("B ", "B[] ").replace("C ", "C[] ")
    for width in ("", "_64"):
        yield from case("GemmStridedBatchedEx" + width, strided + " batch compute algo", "S", mixed)
        yield from case("GemmBatchedEx" + width, listed + " batch compute algo", "S", mixed)
    for change in ({"B:type": "T"}, {"compute": 0}, {"compute": 3}, {"algo": 500}, {"algo": 5}):
        yield from case("GemmEx", gemm + " compute algo", "S", {**mixed, **change})
    integers = {**mixed, "A:type": "i8", "B:type": "i8", "compute": 72}
    for change in ({"lda": 7}, {"ldb": 6}, {"ldc": 5}, {"m": 3}, {"n": 3}, {"k": 3}, {"transb": 1}):
        for transa in (0, 1):
            changes = {**integers, "transa": transa, **change}
            yield from case("GemmEx", gemm + " compute algo", "i32", changes)
    for name in ("CsyrkEx", "Csyrk3mEx", "CherkEx", "Cherk3mEx"):
        real = ":r" * ("her" in name)
        yield from case(
            name, f"uplo trans n k alpha{real} A A:type lda beta{real} C C:type ldc", "C", {}
        )
    x, y = "x x:type incx", "y y:type incy"
    level_1 = {
        "AxpyEx": f"n alpha alpha:type {x} {y} run:type",
        "ScalEx": f"n alpha alpha:type {x} run:type",
        "DotEx": f"n {x} {y} result result:type run:type",
        "DotcEx": f"n {x} {y} result result:type run:type",
        "Nrm2Ex": f"n {x} result result:type run:type",
        "AsumEx": f"n {x} result result:type run:type",
        "RotEx": f"n {x} {y} alpha beta alpha:type run:type",
        "RotmEx": f"n {x} {y} param param:type run:type",
        "CopyEx": f"n {x} {y}",
        "SwapEx": f"n {x} {y}",
        "IamaxEx": f"n {x} index",
        "IaminEx": f"n {x} index",
    }
    for (name, signature), kind in itertools.product(level_1.items(), kinds[:7]):
        others = dict.fromkeys((kind, REAL.get(kind, "S"))) if "run" in signature else [kind]
        for scalar, run in itertools.product(others, others):
            changes = {f"{key}:type": scalar for key in SCALARS if key in signature}
            yield from case(name, signature, kind, {"x:type": kind, **changes, "run:type": run})


def large(kind: str, transa: int, transb: int) -> Sequence[Any]:
    """Against NumPy, at a size that takes several of any implementation's blocks."""
    library, handle = blas()
    m, n, k = 301, 157, 530
    a, b = numbers(kind, m * k, 1).reshape(m, k), numbers(kind, k * n, 2).reshape(k, n)
    scalar, code = {"T": "S"}.get(kind, kind), TYPES[kind].code
    c = Buffer(kind, np.zeros((n, m)))
    left = (Buffer(kind, a.conj() if transa else a.T), code, k if transa else m)
    right = (Buffer(kind, b if transb else b.T), code, n if transb else k)
    operands = (host(scalar, 0.5), *left, *right, host(scalar, 0), c, code, m)
    compute = 70 if kind in "DZ" else 68
    status = library("GemmEx", handle, transa, transb, m, n, k, *operands, compute, -1)
    return [status, agrees(c.read().T, a @ b / 2, kind)]


def two_matrices(kind: str, salt: int) -> tuple[Buffer, Buffer]:
    """They are 5 by 5, and no two candidates for a pivot tie."""
    values = numbers(kind, 70, salt) * (1 + np.arange(70) / 64)
    values[[0, 8, 16, 24, 32, 35, 43, 51, 59, 67]] *= [1, 1, 5, 7, 9] * 2
    data = Buffer(kind, values)
    return data, Buffer("i64", [data.at(35), data.at(0)])


def factor(kind: str, pivoting: bool) -> Sequence[Any]:
    library, handle = blas()
    (a, a_list), (b, b_list), (c, c_list) = (two_matrices(kind, salt) for salt in (1, 2, 3))
    pivots = Buffer("i32", [0] * 10) if pivoting else None
    info, inverted, solved = Buffer("i32", [9, 9]), Buffer("i32", [9, 9]), host("i32", 9)
    statuses = [library(f"{kind}getrfBatched", handle, 5, a_list, 7, pivots, info, 2)]
    for trans in range(3):
        arguments = (trans, 5, 2, a_list, 7, pivots, b_list, 6, solved, 2)
        statuses.append(library(f"{kind}getrsBatched", handle, *arguments))
    arguments_of_inverse = (5, a_list, 7, pivots, c_list, 6, inverted, 2)
    statuses.append(library(f"{kind}getriBatched", handle, *arguments_of_inverse))
    return [*statuses, a, b, c, info, inverted, solved, pivots or 0]


def invert(kind: str) -> Sequence[Any]:
    library, handle = blas()
    (a, a_list), (c, c_list) = two_matrices(kind, 1), two_matrices(kind, 2)
    info = Buffer("i32", [9, 9])
    return [library(f"{kind}matinvBatched", handle, 5, a_list, 7, c_list, 6, info, 2), a, c, info]


def singular(kind: str) -> Sequence[Any]:
    library, handle = blas()
    a, pivots, info = Buffer(kind, [1, 2, 2, 4]), Buffer("i32", [0, 0]), Buffer("i32", [9])
    status = library(
        f"{kind}getrfBatched", handle, 2, Buffer("i64", [a.address]), 2, pivots, info, 1
    )
    return [status, a, pivots, info]


SOLVERS: dict[str, Callable[[str], Sequence[Any]]] = {
    "getrf, getrs and getri": partial(factor, pivoting=True),
    "getrf, getrs and getri unpivoted": partial(factor, pivoting=False),
    "matinv": invert,
    "getrf singular": singular,
}


def grouped(kind: str) -> Sequence[Any]:
    library, handle = blas()
    data = [filled(kind, 192, salt) for salt in range(3)]
    a, b, c = (Buffer("i64", [each.at(64 * i) for i in range(3)]) for each in data)
    scalar, ld = {"H": "S"}.get(kind, kind), host("i32", 8, 8)
    code = [TYPES[kind].code] * (kind == "H")
    shapes = [host("i32", *pair) for pair in ((0, 1), (1, 0), (4, 8), (5, 2), (3, 8))]
    arguments = [*shapes, host(scalar, 2, 3), a, *code, ld, b, *code, ld, host(scalar, 0, -1), c]
    arguments += [*code, ld, 2, host("i32", 2, 1), 68]
    name = "GemmGroupedBatchedEx" if code else f"{kind}gemmGroupedBatched"
    return [library(name, handle, *arguments), data[2]]


def helpers() -> Sequence[Any]:
    library, handle = blas()
    device, there, back = filled("D", 60, 1), numbers("D", 60, 2), numbers("D", 60, 3)
    results: list[Any] = [
        library("SetVector", 5, 8, there, 2, device, 3),
        library("SetMatrixAsync", 3, 4, 8, there, 5, device.at(20), 6, None),
        library("GetMatrix_64", 4, 3, 8, device, 9, back, 4),
        library("GetVector", 7, 8, device.at(18), 1, back[30:], 4),
        device,
        back,
    ]
    for name, value in (
        ("MathMode", 19),
        ("AtomicsMode", 1),
        ("SmCountTarget", 8),
        ("PointerMode_v2", 1),
    ):
        got = host("i32", -1, -1)
        results += [library(f"Get{name}", handle, got), library(f"Set{name}", handle, value)]
        results += [library(f"Get{name}", handle, got[1:]), library(f"Set{name}", handle, 0), got]
    return results


def misuse() -> Cases:
    def statuses() -> Sequence[Any]:
        library, handle = blas()
        device, there = filled("D", 60, 1), numbers("D", 60, 2)
        return [
            library("SetVector", 5, 8, there, 0, device, 1),
            library("SetVector", 0, 8, there, 1, device, 1),
            library("GetVector", 5, 0, device, 1, there, 1),
            library("SetMatrix", 4, 3, 8, there, 3, device, 4),
            library("GetMatrix", 4, 3, 8, device, 4, there, 0),
            library("SetPointerMode_v2", handle, 2),
            library("SetAtomicsMode", handle, 2),
            library("SetMathMode", handle, 100),
            library("SetSmCountTarget", handle, -1),
            library("SetWorkspace_v2", handle, device.at(1), 256),
            library("GetProperty", 3, host("i32", 0)),
            library("SetStream_v2", None, None),
            library("Destroy_v2", None),
        ]

    yield "helpers misused", statuses


FAMILIES = {
    "blas": good,
    "blas_types": typed,
    "blas_mistakes": lambda: itertools.chain(bad(), misuse()),
}
