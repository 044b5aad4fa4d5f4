"""mma, wmma, ldmatrix, stmatrix and movmatrix."""

import random
from collections.abc import Iterator
from itertools import product

from tests.support.gpu import Gpu

from .kernel import dump_shared, fill_shared, kernel, load_registers, store_registers, vector
from .probe import Probe
from .values import REGIMES, bits_of, mixed, values

Shape = tuple[int, int, int]
Fragment = tuple[str, int]  # an element type, and the registers of each lane
LAYOUTS = ("row", "col")
BYTE_PAIRS = list(product(("s8", "u8"), repeat=2))
NIBBLE_PAIRS = list(product(("s4", "u4"), repeat=2))
FP8_PAIRS = list(product(("e4m3", "e5m2"), repeat=2))
SATURATIONS = ("", ".satfinite")


def name_of(shape: Shape) -> str:
    return "m{}n{}k{}".format(*shape)


def register_bits(element: str) -> int:
    return 64 if element == "f64" else 32


def fragment(element: str, elements: int) -> Fragment:
    return element, elements * bits_of(element) // 32 // register_bits(element)


def metadata(element: str, size: int, rng: random.Random) -> bytes:
    """Sparsity patterns that the manual allows."""
    nibbles = (4, 14) if element == "tf32" else (4, 8, 9, 12, 13, 14)
    return bytes(rng.choices([a | b << 4 for a, b in product(nibbles, repeat=2)], k=size))


def product_probe(
    instruction: str, fragments: list[Fragment], selector: int | None = None
) -> Probe:
    """D, A, B and C in registers, with one warp for each regime."""
    name = instruction if selector is None else f"{instruction} selector {selector}"
    threads = 32 * len(REGIMES)

    def run(gpu: Gpu) -> bytes:
        rng = random.Random(name)
        bits = register_bits(fragments[0][0])
        results = fragments[0][1]
        data, body = b"", f".reg .b{bits} %d<{results}>;\n"
        for letter, (element, count) in zip("abc", fragments[1:], strict=True):
            body += load_registers(letter, count, len(data), count * bits // 8, bits)
            data += mixed(element, threads * count * bits // 8, rng)
        operands = [
            vector(letter, count) for letter, (_, count) in zip("dabc", fragments, strict=True)
        ]
        if selector is not None:
            body += load_registers("e", 1, len(data), 4)
            data += metadata(fragments[1][0], threads * 4, rng)
            operands += ["%e0", str(selector)]
        body += f"{instruction} {', '.join(operands)};" + store_registers("d", results, bits)
        return gpu.transform(kernel(body), (1, threads), data, threads * results * bits // 8)

    return Probe(name, run)


def mma(
    shape: Shape,
    types: tuple[str, ...],
    suffix: str = "",
    sparse: str = "",
    selector: int | None = None,
) -> Probe:
    m, n, k = shape
    sizes = (m * n, m * k // (2 if sparse else 1), n * k, m * n)
    instruction = f"mma{sparse}.sync.aligned.{name_of(shape)}.row.col.{'.'.join(types)}{suffix}"
    return product_probe(
        instruction, [fragment(t, s) for t, s in zip(types, sizes, strict=True)], selector
    )


def dense_probes() -> Iterator[Probe]:
    for a, b in product(LAYOUTS, repeat=2):
        for d, c in (("f16", "f16"), ("f32", "f16"), ("f32", "f32")):
            fragments = [fragment(d, 256), ("f16", 2), ("f16", 2), fragment(c, 256)]
            yield product_probe(f"mma.sync.aligned.m8n8k4.{a}.{b}.{d}.f16.f16.{c}", fragments)
    for k in (8, 16):
        for d, a in (("f16", "f16"), ("f32", "f16"), ("f32", "bf16")):
            yield mma((16, 8, k), (d, a, a, d))
        yield mma((16, 8, k // 2), ("f32", "tf32", "tf32", "f32"))
    for k, d, pair in product((16, 32), ("f16", "f32"), FP8_PAIRS):
        yield mma((16, 8, k), (d, *pair, d))
    for shape, rounding in product(
        ((8, 8, 4), (16, 8, 4), (16, 8, 8), (16, 8, 16)), ("", ".rz", ".rm", ".rp")
    ):
        yield mma(shape, ("f64",) * 4, rounding)
    for m, k in ((8, 16), (16, 16), (16, 32)):
        for pair, suffix in product(BYTE_PAIRS + NIBBLE_PAIRS, SATURATIONS):
            yield mma((m, 8, k * 8 // bits_of(pair[0])), ("s32", *pair, "s32"), suffix)
        for operation in ("and", "xor"):
            yield mma((m, 8, k * 8), ("s32", "b1", "b1", "s32"), f".{operation}.popc")


def sparse_probes() -> Iterator[Probe]:
    floats = [
        ("f16", "f16", "f16"),
        ("f32", "f16", "f16"),
        ("f32", "bf16", "bf16"),
        ("f32", "tf32", "tf32"),
    ]
    integers = [("s32", *pair) for pair in BYTE_PAIRS + NIBBLE_PAIRS]
    for (d, a, b), tiles in product(floats + integers, (1, 2)):
        shape = (16, 8, tiles * 256 // bits_of(a))
        for selector in range((2 if d == "s32" else 4) // tiles):
            yield mma(shape, (d, a, b, d), "", ".sp::ordered_metadata", selector)
        yield mma(shape, (d, a, b, d), ".satfinite" if d == "s32" else "", ".sp", 0)
    for pair in FP8_PAIRS:
        yield mma((16, 8, 64), ("f32", *pair, "f32"), "", ".sp::ordered_metadata", 0)


WMMA_SHAPES = ((16, 16, 16), (8, 32, 16), (32, 8, 16))
# Each shape's multiplicand and accumulator types.
WMMA_TYPES = {
    **dict.fromkeys(WMMA_SHAPES, (("f16", "bf16", "s8", "u8"), ("f16", "f32", "s32"))),
    (16, 16, 8): (("tf32",), ("f32",)),
    (8, 8, 4): (("f64",), ("f64",)),
    (8, 8, 32): (("s4", "u4"), ("s32",)),
    (8, 8, 128): (("b1",), ("s32",)),
}


def wmma_fragment(matrix: str, shape: Shape, element: str) -> Fragment:
    m, n, k = shape
    if matrix in "ab" and element == "f16":
        return element, 8
    return fragment(element, {"a": m * k, "b": n * k}.get(matrix, m * n))


def wmma_move(matrix: str, shape: Shape, element: str, layout: str, in_shared: bool) -> Probe:
    """A load, or a store of D: from global memory with the default stride, or padded in shared."""
    count, bits, size = wmma_fragment(matrix, shape, element)[1], register_bits(element), 8192
    verb = "store" if matrix == "d" else "load"
    space = ".shared" if in_shared else ".global"
    instruction = f"wmma.{verb}.{matrix}.sync.aligned.{layout}.{name_of(shape)}{space}.{element}"
    stride = f", {max(48, 384 // bits_of(element))}" if in_shared else ""

    def run(gpu: Gpu) -> bytes:
        body = fill_shared(size)
        if matrix == "d":
            body += load_registers("r", count, 0, count * bits // 8, bits)
            body += (
                f"{instruction} [{'%shared' if in_shared else '%out'}+64], "
                f"{vector('r', count)}{stride};"
            )
            body += dump_shared(size) if in_shared else ""
        else:
            body += f".reg .b{bits} %r<{count}>;\n"
            body += (
                f"{instruction} {vector('r', count)}, "
                f"[{'%shared' if in_shared else '%in'}+64]{stride};"
            )
            body += store_registers("r", count, bits)
        return gpu.transform(
            kernel(body), (1, 32), random.Random(instruction).randbytes(size), size
        )

    return Probe(instruction, run)


def wmma_product(
    shape: Shape, layouts: str, types: tuple[str, ...], prefix: str = "", suffix: str = ""
) -> Probe:
    written = (types[0], types[3]) if types[1] == "f16" else types
    instruction = (
        f"wmma.mma{prefix}.sync.aligned.{layouts}.{name_of(shape)}.{'.'.join(written)}{suffix}"
    )
    return product_probe(
        instruction, [wmma_fragment(m, shape, t) for m, t in zip("dabc", types, strict=True)]
    )


def wmma_probes() -> Iterator[Probe]:
    for shape, (factors, sums) in WMMA_TYPES.items():
        for matrix, layout, in_shared in product("abcd", LAYOUTS, (False, True)):
            for element in factors if matrix in "ab" else sums:
                if bits_of(element) >= 8 or layout == LAYOUTS[matrix == "b"]:
                    yield wmma_move(matrix, shape, element, layout, in_shared)
    for layouts in map(".".join, product(LAYOUTS, repeat=2)):
        for shape in WMMA_SHAPES:
            for d, c in product(("f16", "f32"), repeat=2):
                yield wmma_product(shape, layouts, (d, "f16", "f16", c))
            yield wmma_product(shape, layouts, ("f32", "bf16", "bf16", "f32"))
            for a, suffix in product(("s8", "u8"), SATURATIONS):
                yield wmma_product(shape, layouts, ("s32", a, a, "s32"), suffix=suffix)
        yield wmma_product((16, 16, 8), layouts, ("f32", "tf32", "tf32", "f32"))
        for rounding in ("", ".rz", ".rm", ".rp"):
            yield wmma_product((8, 8, 4), layouts, ("f64",) * 4, suffix=rounding)
    for a, suffix in product(("s4", "u4"), SATURATIONS):
        yield wmma_product((8, 8, 32), "row.col", ("s32", a, a, "s32"), suffix=suffix)
    for operation in ("and", "xor"):
        yield wmma_product((8, 8, 128), "row.col", ("s32", "b1", "b1", "s32"), f".{operation}.popc")


def tile_move(opcode: str, count: int, modifiers: str) -> Probe:
    """Each lane names a row of its own, in a scattered order."""
    instruction, size = f"{opcode}.sync.aligned.m8n8{modifiers}.b16", 1024

    def run(gpu: Gpu) -> bytes:
        body = fill_shared(size) + load_registers("r", count, 0, 4 * count)
        body += """mul.lo.u32 %word0, %thread, 37; and.b32 %word0, %word0, 63;
            mad.lo.u32 %word0, %word0, 16, %shared;
            cvt.u64.u32 %wide0, %word0; cvta.shared.u64 %wide0, %wide0;\n"""
        row = "[%word0]" if "shared" in modifiers else "[%wide0]"
        if opcode == "stmatrix":
            body += f"bar.sync 0; {instruction} {row}, {vector('r', count)};" + dump_shared(size)
        else:
            operands = "%r0, %r0" if opcode == "movmatrix" else f"{vector('r', count)}, {row}"
            body += f"{instruction} {operands};" + store_registers("r", count)
        data = values("b16", "any", size, random.Random(instruction))
        return gpu.transform(kernel(body), (1, 32), data, size)

    return Probe(instruction, run)


def probes() -> Iterator[Probe]:
    yield from dense_probes()
    yield from sparse_probes()
    yield from wmma_probes()
    for opcode, count, transposed, space in product(
        ("ldmatrix", "stmatrix"), (1, 2, 4), ("", ".trans"), ("", ".shared")
    ):
        yield tile_move(opcode, count, f".x{count}{transposed}{space}")
    yield tile_move("movmatrix", 1, ".trans")
