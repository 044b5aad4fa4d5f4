"""cuSPARSE against NumPy's dense products, and the statuses of bad descriptors."""

import itertools
from collections.abc import Sequence
from functools import cache, partial
from typing import Any

import numpy as np

from tests.libraries.cases.device import (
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
    scrambled,
)

INDEX = {"i32": 2, "i64": 3}
ALPHA, BETA = 2, -1


@cache
def sparse() -> tuple[Library, int, Buffer]:
    driver()
    library = Library("libcusparse.so.12", "cusparse")
    return library, library.create("Create"), Buffer("u8", np.zeros(1 << 20, np.uint8))


def holed(kind: str, rows: int, columns: int, salt: int = 1) -> Array:
    kept = scrambled(rows * columns, salt + 9) % 3 == 0
    values = (numbers(kind, rows * columns, salt) * kept).reshape(rows, columns)
    values[rows // 2] = 0
    return np.asarray(values)


def operate(matrix: Array, operation: int) -> Array:
    return [matrix, matrix.T, matrix.conj().T][operation]


class Sparse:
    def __init__(
        self, form: str, kind: str, dense: Array, index: str = "i32", base: int = 0
    ) -> None:
        """Blocks are 2 by 2, and slices have 2 rows."""
        if form.startswith("Bsr"):
            blocks = dense.reshape(len(dense) // 2, 2, -1, 2).swapaxes(1, 2)
            held = blocks.any(axis=(2, 3))
            values = (blocks if form == "Bsr" else blocks.swapaxes(2, 3))[held].ravel()
        else:
            lines = dense.T if form == "Csc" else dense
            held, values = lines != 0, lines[lines != 0]
        outer: Array
        outer, inner = np.nonzero(held)
        sizes = [*(held.shape if form.startswith("Bsr") else dense.shape), len(inner)]
        if form != "Coo":
            outer = np.searchsorted(outer, np.arange(len(held) + 1))
        if form == "SlicedEll":
            widths = held.sum(axis=1).reshape(-1, 2).max(axis=1)
            outer = np.concatenate([[0], np.cumsum(2 * widths)])
            inner, values = np.full(outer[-1], -1 - base), np.zeros(outer[-1], dense.dtype)
            for row, column in np.argwhere(held):
                at = outer[row // 2] + 2 * held[row, :column].sum() + row % 2
                inner[at], values[at] = column, dense[row, column]
            sizes += [len(values), 2]
        self.arrays = [
            Buffer(index, outer + base),
            Buffer(index, inner + base),
            Buffer(kind, values),
        ]
        types = [INDEX[index]] * (1 if form == "Coo" else 2) + [base, TYPES[kind].code]
        if form.startswith("Bsr"):
            form, sizes, types = "Bsr", [*sizes, 2, 2], [*types, 2 if form == "Bsr" else 1]
        self.handle = sparse()[0].create("Create" + form, *sizes, *self.arrays, *types)


class Dense:
    def __init__(self, kind: str, values: Array, order: int = 1) -> None:
        """A third dimension, in front, is the batch."""
        library, self.order = sparse()[0], order
        if values.ndim == 1:
            self.data = Buffer(kind, values)
            self.handle = library.create("CreateDnVec", len(values), self.data, TYPES[kind].code)
            return
        lines = values.swapaxes(-1, -2) if order == 1 else values
        padded = np.pad(lines, [(0, 0)] * (lines.ndim - 1) + [(0, 2)], constant_values=3)
        self.data = Buffer(kind, padded)
        layout = (*values.shape[-2:], padded.shape[-1], self.data, TYPES[kind].code, order)
        self.handle = library.create("CreateDnMat", *layout)
        if values.ndim == 3:
            library.must("DnMatSetStridedBatch", self.handle, len(values), padded[0].size)

    def read(self) -> Array:
        found = self.data.read()
        if found.ndim == 1:
            return found
        assert np.all(found[..., -2:] == 3)
        return found[..., :-2].swapaxes(-1, -2) if self.order == 1 else found[..., :-2]


def with_workspace(name: str, *arguments: object, step: str = "") -> int:
    library, handle, workspace = sparse()
    status = library(name + "_bufferSize", handle, *arguments, host("i64", 0))
    return status or library(name + step, handle, *arguments, workspace)


def product(
    form: str,
    kinds: str,
    on_a: int,
    on_b: int | None = None,
    order: int = 1,
    batch: tuple[int, ...] = (),
    index: str = "i32",
    base: int = 0,
) -> Sequence[Any]:
    """With a vector, unless `on_b` is given. `kinds` are those of A, B, C and the arithmetic."""
    of_a, of_b, of_c, compute = kinds.split()
    dense = holed(of_a, 6, 8)
    m, k = operate(dense, on_a).shape
    shape_b = (k,) if on_b is None else (*batch, 3, k) if on_b else (*batch, k, 3)
    shape_c = (m,) if on_b is None else (*batch, m, 3)
    b, c = (
        numbers(kind, int(np.prod(shape)), 2).reshape(shape)
        for kind, shape in ((of_b, shape_b), (of_c, shape_c))
    )
    a, given, result = (
        Sparse(form, of_a, dense, index, base),
        Dense(of_b, b, order),
        Dense(of_c, c, order),
    )
    if batch:
        strides = [0] * (1 if form == "Coo" else 2)
        sparse()[0].must(form + "SetStridedBatch", a.handle, *batch, *strides)
    flags = [on_a] if on_b is None else [on_a, on_b]
    operands = (host(compute, ALPHA), a.handle, given.handle, host(compute, BETA), result.handle)
    status = with_workspace(
        "SpMV" if on_b is None else "SpMM", *flags, *operands, TYPES[compute].code, 0
    )
    wanted = ALPHA * operate(dense, on_a) @ operate(b, on_b or 0) + BETA * c
    return [status, status != 0 or agrees(result.read(), wanted, of_c)]


def sampled(form: str, kind: str, on_a: int, on_b: int) -> Sequence[Any]:
    dense, a, b = (
        holed(kind, 6, 8),
        numbers(kind, 24, 2).reshape(6, 4),
        numbers(kind, 32, 3).reshape(4, 8),
    )
    c, left, right = (
        Sparse(form, kind, dense),
        Dense(kind, operate(a, on_a)),
        Dense(kind, operate(b, on_b), 2),
    )
    operands = (host(kind, ALPHA), left.handle, right.handle, host(kind, BETA), c.handle)
    return [with_workspace("SDDMM", on_a, on_b, *operands, TYPES[kind].code, 0), c.arrays[2]]


def sparse_product(kind: str) -> Sequence[Any]:
    library, handle, _ = sparse()
    a, b = Sparse("Csr", kind, holed(kind, 6, 8)), Sparse("Csr", kind, holed(kind, 8, 7, 2))
    arrays = [Buffer("i32", np.zeros(7)), Buffer("i32", np.zeros(42)), Buffer(kind, np.zeros(42))]
    c = library.create("CreateCsr", 6, 7, 0, arrays[0], None, None, 2, 2, 0, TYPES[kind].code)
    state = library.create("SpGEMM_createDescr")
    arguments = (
        handle,
        0,
        0,
        host(kind, ALPHA),
        a.handle,
        b.handle,
        host(kind, 0),
        c,
        TYPES[kind].code,
        0,
        state,
    )
    workspaces = []
    for step in ("SpGEMM_workEstimation", "SpGEMM_compute"):
        size = host("i64", 0)
        library.must(step, *arguments, size, None)
        workspaces.append(Buffer("u8", np.zeros(size[0], np.uint8)))
        library.must(step, *arguments, size, workspaces[-1])
    sizes = host("i64", 0, 0, 0)
    library.must("SpMatGetSize", c, sizes, sizes[1:], sizes[2:])
    library.must("CsrSetPointers", c, *arrays)
    return [
        library("SpGEMM_copy", *arguments),
        sizes,
        *arrays,
        library("SpGEMM_destroyDescr", state),
    ]


def convert(form: str, order: int) -> Sequence[Any]:
    library, handle, workspace = sparse()
    dense = holed("S", 6, 8)
    given, result = Sparse(form, "S", dense, base=1), Dense("S", dense * 0 + 5, order)
    status = with_workspace("SparseToDense", given.handle, result.handle, 0)
    arrays = [Buffer(kind, np.zeros(48)) for kind in ("i32", "i32", "S")]
    types = [2] * (1 if form == "Coo" else 2)
    back = library.create(
        "Create" + form, 6, 8, 0, None if form == "Coo" else arrays[0], None, None, *types, 0, 0
    )
    analysed = with_workspace("DenseToSparse", result.handle, back, 0, step="_analysis")
    sizes = host("i64", 0, 0, 0)
    library.must("SpMatGetSize", back, sizes, sizes[1:], sizes[2:])
    library.must(form + "SetPointers", back, *arrays)
    converted = library("DenseToSparse_convert", handle, result.handle, back, 0, workspace)
    return [status, agrees(result.read(), dense, "S"), analysed, converted, sizes, *arrays]


def vectors(kind: str) -> Sequence[Any]:
    library, handle, _ = sparse()
    code, indices, values = TYPES[kind].code, Buffer("i32", [1, 4, 6]), filled(kind, 3, 1)
    x = library.create("CreateSpVec", 7, 3, indices, values, 2, 1, code)
    y, other, dot = (
        Dense(kind, numbers(kind, 7, 2)),
        Dense(kind, numbers(kind, 7, 3)),
        host(kind, 0),
    )
    return [
        with_workspace("SpVV", 2 * (kind == "Z"), x, y.handle, dot, code),
        library("Axpby", handle, host(kind, ALPHA), x, host(kind, BETA), y.handle),
        library("Gather", handle, y.handle, x),
        library("Scatter", handle, x, other.handle),
        *(dot, values, y.data, other.data),
    ]


def reorder() -> Sequence[Any]:
    library, handle, workspace = sparse()
    rows, columns = Buffer("i32", [3, 0, 3, 1, 0]), Buffer("i32", [2, 4, 0, 1, 3])
    order, starts = Buffer("i32", [9] * 5), Buffer("i32", [9] * 5)
    general = library.create("CreateMatDescr")
    results: list[Any] = [library("CreateIdentityPermutation", handle, 5, order)]
    for name in ("XcoosortByColumn", "XcoosortByRow"):
        results += [library(name, handle, 4, 5, 5, rows, columns, order, workspace)]
        results += [rows.read(), columns.read(), order.read()]
    results += [library("Xcoo2csr", handle, rows, 5, 4, starts, 0), starts.read()]
    mixed, again = Buffer("i32", [4, 3, 1, 2, 0]), Buffer("i32", [9] * 5)
    results += [
        library("Xcsrsort", handle, 4, 5, 5, general, starts, mixed, order, workspace),
        mixed,
        order,
    ]
    results += [library("Xcsr2coo", handle, starts, 5, 4, again, 0), again]
    turned = [Buffer("D", [9] * 5), Buffer("i32", [9] * 6), Buffer("i32", [9] * 5)]
    return [
        *results,
        with_workspace(
            "Csr2cscEx2", 4, 5, 5, filled("D", 5, 1), starts, mixed, *turned, 1, 1, 0, 1
        ),
        *turned,
    ]


def good() -> Cases:
    for form, kind, on_a in itertools.product(("Csr", "Csc", "Coo"), "SDCZ", range(3)):
        if on_a == 2 and kind in "SD":
            continue
        kinds = " ".join(kind * 4)
        yield f"SpMV {form} {kind} {on_a}", partial(product, form, kinds, on_a)
        for on_b, order in itertools.product(range(3 if kind in "CZ" else 2), (1, 2)):
            yield (
                f"SpMM {form} {kind} {on_a} {on_b} {order}",
                partial(product, form, kinds, on_a, on_b, order),
            )
    for form in ("Csr", "Coo"):
        yield f"wide indices {form}", partial(product, form, "S S S S", 0, index="i64", base=1)
        yield f"batch {form}", partial(product, form, "S S S S", 0, 0, batch=(2,))
    yield "SlicedEll", partial(product, "SlicedEll", "S S S S", 0)
    for form in ("Bsr", "Bsr by columns"):
        yield f"SpMM {form}", partial(product, form, "S S S S", 0, 0)
        yield f"SpMV {form}", partial(product, form, "S S S S", 0)
    for form, kind, on_a, on_b in itertools.product(("Csr", "Bsr"), "SZ", range(2), range(2)):
        if (form, kind) != ("Bsr", "Z"):
            yield f"SDDMM {form} {kind} {on_a} {on_b}", partial(sampled, form, kind, on_a, on_b)
    for kind in "SZ":
        yield f"SpGEMM {kind}", partial(sparse_product, kind)
        yield f"vectors {kind}", partial(vectors, kind)
    for form, order in itertools.product(("Csr", "Csc", "Coo"), (1, 2)):
        yield f"convert {form} {order}", partial(convert, form, order)
    yield "reorder", reorder


def misuse() -> Sequence[Any]:
    library, data, out = sparse()[0], filled("S", 64, 1), host("i64", 0)
    a, one = Sparse("Csr", "S", holed("S", 6, 8)), host("S", 1)
    six, eight = Dense("S", np.ones(6)), Dense("S", np.ones(8))
    b, c = Dense("S", np.ones((8, 3))), Dense("S", np.ones((6, 4)))
    return [
        library("CreateDnMat", out, 4, 3, 3, data, 0, 1),
        library("CreateDnMat", out, 3, 4, 3, data, 0, 2),
        library("CreateDnMat", out, 3, 3, 3, data, 0, 0),
        library("CreateDnVec", out, -1, data, 0),
        library("CreateDnVec", out, 4, None, 0),
        library("CreateCsr", out, -1, 2, 2, data, data, data, 2, 2, 0, 0),
        library("CreateCsr", out, 2, 2, 5, data, data, data, 2, 2, 0, 0),
        library("CreateCsr", out, 2, 2, 2, data, None, data, 2, 2, 0, 0),
        library("CreateCsr", out, 2, 2, 2, data, data, data, 7, 2, 0, 0),
        library("CreateCsr", out, 2, 2, 2, data, data, data, 2, 2, 2, 0),
        library("CreateCoo", out, 2, 2, 5, data, data, data, 2, 0, 0),
        with_workspace("SpMV", 0, one, a.handle, six.handle, one, eight.handle, 0, 0),
        with_workspace("SpMV", 5, one, a.handle, eight.handle, one, six.handle, 0, 0),
        with_workspace("SpMV", 0, None, a.handle, eight.handle, one, six.handle, 0, 0),
        with_workspace("SpMV", 0, one, None, eight.handle, one, six.handle, 0, 0),
        with_workspace("SpMM", 0, 0, one, a.handle, b.handle, one, c.handle, 0, 0),
        library("SetStream", None, None),
    ]


def bad() -> Cases:
    yield "misuse", misuse
    mixtures = ["H H H S", "H H S S", "T T T S", "T T S S", "i8 i8 i32 i32", "i8 i8 S S", "H H H H"]
    for kinds in [*mixtures, "S C C C", "D Z Z Z", "S D D D", "S S S D", "D S S S", "S S D D"]:
        yield f"SpMV {kinds}", partial(product, "Csr", kinds, 0)
        yield f"SpMM {kinds}", partial(product, "Csr", kinds, 0, 0)
    yield "real conjugate", partial(product, "Csr", "S S S S", 2)


FAMILIES = {"sparse": good, "sparse_mistakes": bad}
