"""tcgen05.ld, st, cp and shift. The layouts are those of CUTLASS's copy traits."""

import math
import random
import struct
from collections.abc import Iterator
from functools import partial
from itertools import product

from .kernel import vector
from .tensor_memory_frame import (
    LANES,
    REST,
    Block,
    Experiment,
    Layout,
    Recipe,
    by_one_thread,
    descriptor,
    offset,
    packed,
)

COLUMNS = 64
SPLIT = 10
# In words, with this many to a lane: the layouts of the threads and of the registers.
ROW = 1000
FRAGMENTS: dict[str, tuple[int, Layout, Layout]] = {
    "32x32b": (1, [(32, ROW)], [(REST, 1)]),
    "16x64b": (1, [(2, 8 * ROW), (2, 1), (8, ROW)], [(REST, 2)]),
    "16x128b": (2, [(4, 1), (8, ROW)], [(2, 8 * ROW), (REST, 4)]),
    "16x256b": (4, [(4, 2), (8, ROW)], [(2, 1), (2, 8 * ROW), (REST, 8)]),
    "16x32bx2": (1, [(16, ROW), (2, 0)], [(REST, 1)]),
}
# The rows, the bytes of each, and the layouts of a row's first lane and of its repeats.
COPIES: dict[str, tuple[int, int, Layout, list[int]]] = {
    "128x256b": (128, 32, [(128, 1)], [0]),
    "128x128b": (128, 16, [(128, 1)], [0]),
    "4x256b": (4, 32, [(4, 32)], [0]),
    "64x128b.warpx2::02_13": (64, 16, [(64, 1)], [0, 64]),
    "64x128b.warpx2::01_23": (64, 16, [(32, 1), (2, 64)], [0, 32]),
    "32x128b.warpx4": (32, 16, [(32, 1)], [0, 32, 64, 96]),
}


def transfer(rng: random.Random, shape: str, repeats: int, packs: bool, loads: bool) -> Experiment:
    """Moves words between columns 3... in this shape, and columns 40... in the plain one."""
    per_repeat, threads, registers = FRAGMENTS[shape]
    count, first_lane = per_repeat * repeats, 0 if shape == "32x32b" or packs else 16
    experiment = Experiment([Block.noise(rng, COLUMNS)])
    [old], [new] = experiment.before, experiment.expect_changes()
    for thread, register in product(range(LANES), range(count)):
        lane, word = divmod(offset(thread % 32, threads) + offset(register, registers), ROW)
        lane += thread // 32 * 32 + first_lane
        column = (
            3 + word * (1 + packs) + (SPLIT * (thread // 16 % 2) if shape.endswith("x2") else 0)
        )
        if loads:
            low, high = old.words[lane][column : column + 2]
            new.words[thread][40 + register] = (
                low & 0xFFFF | (high & 0xFFFF) << 16 if packs else low
            )
        else:
            value = old.words[thread][40 + register]
            halves = [value & 0xFFFF, value >> 16] if packs else [value]
            new.words[lane][column : column + len(halves)] = halves
    packing = (".pack::16b" if loads else ".unpack::16b") * packs
    split = f", {SPLIT}" * shape.endswith("x2")
    shaped = (f"{shape}.x{repeats}{packing}", f"[%own+{first_lane << 16 | 3}]{split}")
    plain = (f"32x32b.x{count}", "[%own+40]")
    source, target = (shaped, plain) if loads else (plain, shaped)
    experiment.body = f""".reg .b32 %v<{count}>;
        tcgen05.ld.sync.aligned.{source[0]}.b32 {vector("v", count)}, {source[1]};
        tcgen05.wait::ld.sync.aligned;
        tcgen05.st.sync.aligned.{target[0]}.b32 {target[1]}, {vector("v", count)};
        tcgen05.wait::st.sync.aligned;"""
    return experiment


def reduced(words: list[int], form: str) -> int:
    choose = min if form.startswith("min") else max
    if not form.endswith("f32"):
        return choose(words, key=lambda word: word ^ (form.endswith("s32") << 31))
    numbers = [struct.unpack("f", struct.pack("I", word))[0] for word in words]
    kept = [abs(x) if "abs" in form else x for x in numbers if not math.isnan(x)]
    if not kept or ("NaN" in form and len(kept) < len(numbers)):
        return 0x7FFFFFFF
    best = choose(kept, key=lambda x: (x, math.copysign(1, x)))
    return int.from_bytes(struct.pack("f", best), "little")


def reduction(rng: random.Random, form: str, halves: bool) -> Experiment:
    block = Block.noise(rng, COLUMNS)
    edges = [0, 1 << 31, 0x7FC00001, 0xFF800000, 0x3F800000, 0xC0000000]
    for words in block.words[::2]:
        words[:16] = rng.choices(edges, k=16)
    experiment = Experiment([block])
    [new] = experiment.expect_changes()
    for thread in range(LANES):
        lane, column = (thread & ~16, SPLIT * (thread // 16 % 2)) if halves else (thread, 0)
        new.words[thread][40] = reduced(block.words[lane][column : column + 4], form)
    shape, split = ("16x32bx2", f", {SPLIT}") if halves else ("32x32b", "")
    experiment.body = f""".reg .b32 %v<5>;
        tcgen05.ld.red.sync.aligned.{shape}.x4.{form} {vector("v", 4)}, %v4, [%own]{split};
        tcgen05.st.sync.aligned.32x32b.x1.b32 [%own+40], {{%v4}};
        tcgen05.wait::ld.sync.aligned; tcgen05.wait::st.sync.aligned;"""
    return experiment


def copy(rng: random.Random, shape: str, swizzle: str, bits: int, members: int) -> Experiment:
    rows, size, lanes, repeats = COPIES[shape]
    experiment = Experiment([Block.noise(rng, COLUMNS) for _ in range(members)])
    for old, new in zip(experiment.before, experiment.expect_changes(), strict=True):
        codes = [[rng.getrandbits(bits) for _ in range(size)] for _ in range(rows)]
        lines = [
            b"".join(packed(row[i : i + 16], bits).ljust(16, b"\xa5") for i in range(0, size, 16))
            for row in codes
        ]
        fields = old.place_lines(1024, lines, swizzle, mn_major=False)
        for row, repeat in product(range(rows), repeats):
            data = bytes(code << 2 if bits == 4 else code for code in codes[row])
            new.set_bytes(offset(row, lanes) + repeat, 8, data)
    formats = {8: "", 6: ".b8x16.b6x16_p32", 4: ".b8x16.b4x16_p64"}[bits]
    statement = f"tcgen05.cp.cta_group::{members}.{shape}{formats} [%tensor+8], %wide0;"
    experiment.body = by_one_thread(descriptor("%wide0", 1024, fields) + statement, members)
    return experiment


def shift_rows(old: Block, new: Block, column: int) -> None:
    for lane in range(LANES):
        if lane % 32 != 31:
            new.words[lane][column : column + 8] = old.words[lane + 1][column : column + 8]


def shift(rng: random.Random, members: int) -> Experiment:
    experiment = Experiment([Block.noise(rng, COLUMNS) for _ in range(members)])
    for old, new in zip(experiment.before, experiment.expect_changes(), strict=True):
        shift_rows(old, new, 16)
    statement = f"tcgen05.shift.cta_group::{members}.down [%tensor+16];"
    experiment.body = by_one_thread(statement, members)
    return experiment


def recipes() -> Iterator[Recipe]:
    for shape, (repeats, packs), loads in product(
        FRAGMENTS, [(4, False), (2, True)], [True, False]
    ):
        name = f"tcgen05.{'ld' if loads else 'st'}.{shape}.x{repeats}{' packed' * packs}"
        yield name, partial(transfer, shape=shape, repeats=repeats, packs=packs, loads=loads)
    for index, shape in enumerate(COPIES):
        swizzle = ["128", "none", "32", "64"][index % 4]
        for mode, bits, members in [("none", 8, 1), (swizzle, [8, 6, 4][index % 3], 2)]:
            name = f"tcgen05.cp.cta_group::{members}.{shape} swizzle={mode} bits={bits}"
            yield name, partial(copy, shape=shape, swizzle=mode, bits=bits, members=members)
    for members in (1, 2):
        yield f"tcgen05.shift.cta_group::{members}", partial(shift, members=members)


def sm103_recipes() -> Iterator[Recipe]:
    forms = ["min.f32", "max.f32", "max.abs.f32", "min.abs.NaN.f32", "min.u32", "max.s32"]
    for index, form in enumerate(forms):
        halves = index % 3 == 2
        name = f"tcgen05.ld.red.{'16x32bx2' if halves else '32x32b'}.{form}"
        yield name, partial(reduction, form=form, halves=halves)
