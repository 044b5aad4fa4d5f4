"""tcgen05.mma. The layouts are those of CUTLASS's fragments, and the sums follow MMA-Sim."""

import math
import random
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from operator import add, mul

from .tensor_memory_frame import (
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
from .tensor_memory_moves import shift_rows

# Exponent and fraction bits, and the code in an instruction descriptor.
FLOATS = {
    "f16": (5, 10, 0),
    "bf16": (8, 7, 1),
    "tf32": (8, 23, 2),
    "f32": (8, 23, 1),
    "e4m3": (4, 3, 0),
    "e5m2": (5, 2, 1),
    "e2m3": (2, 3, 3),
    "e3m2": (3, 2, 4),
    "e2m1": (2, 1, 5),
}
B_START = 16384
# A value, and the exponent by which a tensor core aligns it.
Number = tuple[float, int]
ZERO = (0.0, -999)


@cache
def number(element: str, code: int) -> Number:
    if element in ("u8", "s8"):
        return code - 256 * (element == "s8" and code > 127), 0
    if element == "ue8m0":
        return 2.0 ** (code - 127), code - 127
    exponent_bits, fraction_bits, _ = FLOATS[element.removeprefix("u")]
    rest, fraction = divmod(code & ~0x1FFF if element == "tf32" else code, 1 << fraction_bits)
    sign, field = divmod(rest, 1 << exponent_bits)
    exponent = max(field, 1) - (2 ** (exponent_bits - 1) - 1)
    value = (-1) ** sign * ((field != 0) + fraction / 2**fraction_bits) * 2.0**exponent
    return (value, exponent) if value else ZERO


def random_code(element: str, rng: random.Random) -> int:
    if element in ("u8", "s8"):
        return rng.getrandbits(8)
    if element in ("ue8m0", "ue4m3"):
        return 126 + rng.randrange(3) if element == "ue8m0" else 0x30 + 4 * rng.randrange(5)
    exponent_bits, fraction_bits, _ = FLOATS[element]
    field = rng.getrandbits(min(exponent_bits, 3))
    if exponent_bits > 3:
        field += 2 ** (exponent_bits - 1) - 6
    sign_and_field = rng.getrandbits(1) << exponent_bits | field
    return sign_and_field << fraction_bits | rng.getrandbits(fraction_bits)


def fused_sum(values: list[float], exponents: list[int], element: str) -> int:
    """Each addend is cut 25 bits below the largest exponent. An f32 is then cut too."""
    unit = 2.0 ** (max(*exponents, -126) - 25)
    total = sum(int(value / unit) for value in values)
    if element == "f16":
        return int.from_bytes(struct.pack("e", total * unit + 0.0), "little")
    step = 1 << max(abs(total).bit_length() - 24, 0)
    cut = math.trunc(total / step) * step * unit
    return int.from_bytes(struct.pack("f", cut), "little")


def bits_of(element: str) -> int:
    return 1 + sum(FLOATS[element][:2]) if element in FLOATS else 8


@dataclass(frozen=True)
class Product:
    kind: str = "f16"
    types: tuple[str, str, str] = ("f16", "f16", "f32")
    m: int = 128
    n: int = 16
    members: int = 1
    ws: bool = False
    selector: int | None = None
    a_in_tensor_memory: bool = False
    ashift: bool = False
    swizzle: str = "none"
    transposes: tuple[bool, bool] = (False, False)
    negates: tuple[bool, bool] = (False, False)
    accumulates: bool = True
    saturates: bool = False
    scale_d: int = 0
    first_lane: int = 0
    disables_lanes: bool = False
    # The manual's fourth example of a zero-column mask.
    masks_columns: bool = False
    block: int = 0
    scale: str = "ue8m0"
    scale_ids: tuple[int, int] = (0, 0)
    k96: bool = False
    # Every product is as large as its exponent allows, so that the sum needs most bits.
    extreme: bool = False

    def name(self) -> str:
        usual = vars(Product(self.kind))
        changed = [f"{key}={value}" for key, value in vars(self).items() if value != usual[key]]
        return " ".join([f"tcgen05.mma.kind::{self.kind}", *changed])

    @property
    def is_packed(self) -> bool:
        return self.kind.startswith("mxf4")

    @property
    def stored_k(self) -> int:
        return (96 if self.k96 else 64) if self.is_packed else 256 // max(bits_of(self.types[0]), 8)

    @property
    def columns(self) -> int:
        """A, the metadata and the scales lie in the last 64."""
        return 128 if self.n <= 64 else 512

    def instruction_descriptor(self) -> int:
        a, b, d = self.types
        codes = [
            1 if self.is_packed else FLOATS[t][2] if t in FLOATS else t == "s8" for t in (a, b)
        ]
        bits = codes[0] << 7 | codes[1] << 10 | self.n >> 3 << 17 | self.m >> 4 << 24
        for index, flag in enumerate(self.negates + self.transposes):
            bits |= flag << 13 + index
        if self.selector is not None:
            bits |= 4 | self.selector
        if self.block:
            ids = self.scale_ids[0] << 29 | self.scale_ids[1] << 4
            return bits | ids | (self.scale == "ue8m0") << 23 | self.k96 << 31
        return bits | self.saturates << 3 | (FLOATS[d][2] if d in FLOATS else 2) << 4

    def d_layouts(self) -> tuple[Layout, list[int]]:
        """The lanes of a block's rows, and the first lane of each part of the columns."""
        rows = self.m // self.members
        if rows == 64 and not self.ws and (self.members == 1 or self.selector is not None):
            return [(16, 1), (4, 32)], [self.first_lane]
        return [(rows, 1)], list(range(0, 128, rows))

    def row_bytes(self, codes: list[int], element: str) -> bytes:
        bits = bits_of(element)
        if bits >= 8 or self.is_packed:
            return packed(codes, bits)
        groups = (packed(codes[i : i + 16], bits) for i in range(0, len(codes), 16))
        return b"".join(group.ljust(16, b"\x5a") for group in groups)

    def place_factor(self, block: Block, start: int, rows: list[list[int]], which: int) -> int:
        if self.transposes[which]:
            rows = [list(column) for column in zip(*rows, strict=True)]
        lines = [self.row_bytes(row, self.types[which]) for row in rows]
        return block.place_lines(start, lines, self.swizzle, self.transposes[which])

    def picks(self, rng: random.Random) -> tuple[list[int], list[int]]:
        """A sparse row's indices, and the k of each element that is stored."""
        if self.kind == "tf32":
            halves = [rng.getrandbits(1) for _ in range(self.stored_k)]
            ks = [2 * i + half for i, half in enumerate(halves)]
            return [0b1110 if half else 0b0100 for half in halves], ks
        unit = 2 if self.is_packed else 1
        pairs = [sorted(rng.sample(range(4), 2)) for _ in range(self.stored_k // 2 // unit)]
        units = [4 * group + index for group, pair in enumerate(pairs) for index in pair]
        ks = [each * unit + i for each in units for i in range(unit)]
        return [low | high << 2 for low, high in pairs], ks

    def place_metadata(self, block: Block, lane: int, indices: list[int]) -> None:
        for group, index in enumerate(indices):
            at = lane + 4 * 128 * group
            if len(indices) == 8:
                at = offset(lane, [(8, 1), (2, 2048), (8, 16)]) + offset(group, [(4, 512), (2, 8)])
            column = self.columns - 48 + (self.selector or 0)
            block.set_bits(at % 128, column, at // 128, 4, index)

    def place_scales(self, block: Block, which: int, rows: list[list[int]], lanes: range) -> None:
        pitch = 8 if len(rows) > 128 else 4
        for (row, codes), quarter in product(enumerate(rows), lanes):
            for index, code in enumerate(codes, self.scale_ids[which]):
                column = self.columns - 40 + 16 * which + row // 32
                at = offset(index, [(4, 8), (REST, 32 * pitch)])
                block.set_bits(quarter + row % 32, column, at, 8, code)

    def zero_columns(self) -> list[bool]:
        if not self.masks_columns:
            return [False] * self.n
        masks = ["1110000111" + "0000111", "0000111" * 2 + "000011"]
        masks += ["1110000" * 2 + "11100", "1110000" * 2 + "111000"]
        return [mask[-1 - column] == "1" for mask in masks for column in range(self.n // 4)]

    def statement(self, disabled: list[int]) -> str:
        end, sparse = self.columns, self.selector is not None
        lanes = self.first_lane << 16
        name = f"tcgen05.mma{'.ws' * self.ws}{'.sp' * sparse}.cta_group::{self.members}"
        name += f".kind::{self.kind}{'.ashift' * self.ashift}"
        operands = [f"[%tensor+{lanes}]"]
        operands += [
            f"[%tensor+{lanes + end - 64}]" if self.a_in_tensor_memory else "%wide0",
            "%wide1",
        ]
        operands += [f"[%tensor+{lanes + end - 48}]"] * sparse + ["%word3"]
        if self.block:
            name += f".block_scale.block{self.block}"
            operands += [f"[%tensor+{end - 40}]", f"[%tensor+{end - 24}]"]
        setup = f"mov.b32 %word3, {self.instruction_descriptor():#x};"
        setup += f"setp.ne.u32 %p0, {int(self.accumulates)}, 0;"
        if self.disables_lanes:
            setup += "".join(f"mov.b32 %word{4 + i}, {word:#x};" for i, word in enumerate(disabled))
            operands += ["{" + ", ".join(f"%word{4 + i}" for i in range(len(disabled))) + "}"]
        operands += ["%p0"] + [str(self.scale_d)] * (self.scale_d != 0)
        if self.masks_columns:
            mask = 0x01020100 | 3 << 32 | 1 << 39 | 2 << 40 | 3 << 48 | 2 << 56
            setup += f"mov.b64 %wide2, {mask:#x};"
            operands += ["%wide2"]
        return f"{setup}\n{name} {', '.join(operands)};"

    def codes(self, element: str, rows: int, length: int, rng: random.Random) -> list[list[int]]:
        if self.extreme:
            exponent_bits, fraction_bits, _ = FLOATS[element]
            return [[(1 << exponent_bits - 1 + fraction_bits) - 1] * length] * rows
        return [[random_code(element, rng) for _ in range(length)] for _ in range(rows)]

    def scaled(self, codes: list[int], which: int, scales: list[int]) -> list[Number]:
        numbers = [number(self.types[which], code) for code in codes]
        sign = -1 if self.negates[which] else 1
        factors = [number(self.scale, code) for code in scales] or [(1, 0)]
        each = [factors[i * len(factors) // len(codes)] for i in range(len(codes))]
        return [(sign * x * y, e + f) for (x, e), (y, f) in zip(numbers, each, strict=True)]

    def sum(self, a: list[Number], b: list[Number], word: int) -> int:
        (a_values, a_exponents), (b_values, b_exponents) = (
            zip(*a, strict=True),
            zip(*b, strict=True),
        )
        products, d = list(map(mul, a_values, b_values)), self.types[2]
        if d == "s32":
            total = int(sum(products)) + (word - (word >> 31 << 32)) * self.accumulates
            return (max(-(2**31), min(total, 2**31 - 1)) if self.saturates else total) % 2**32
        c, exponent = number(d, word % 2 ** bits_of(d)) if self.accumulates else ZERO
        exponents = [*map(add, a_exponents, b_exponents), exponent - self.scale_d]
        return fused_sum([*products, c / 2**self.scale_d], exponents, d)

    def first_sum(self, rng: random.Random) -> int:
        if self.types[2] == "s32":
            return 2**31 + rng.randrange(-(2**17), 2**17)
        # Packed products keep more bits than the reference, so their sums are made exact.
        return random_code(self.types[2], rng) & ~(0x3FFFFF if self.is_packed else 0)

    def set_up(self, rng: random.Random) -> Experiment:
        blocks = [Block.noise(rng, self.columns) for _ in range(self.members)]
        rows, shift = self.m // self.members, 2 * self.masks_columns
        row_lanes, parts = self.d_layouts()
        width, sparse = self.n // len(parts), self.selector is not None
        scale_count = self.stored_k // self.block if self.block else 0
        b = self.codes(self.types[1], self.n + shift, self.stored_k * (1 + sparse), rng)
        b_scales = self.codes(self.scale, self.n, scale_count, rng) if self.block else [[]] * self.n
        columns = [
            [ZERO] * len(codes) if is_zero else self.scaled(codes, 1, scales)
            for codes, scales, is_zero in zip(b[shift:], b_scales, self.zero_columns(), strict=True)
        ]
        disabled = [rng.getrandbits(32) * self.disables_lanes for _ in range(4 * self.members)]
        results = []
        for member, block in enumerate(blocks):
            a = self.codes(self.types[0], rows, self.stored_k, rng)
            a_scales = self.codes(self.scale, rows, scale_count, rng) if self.block else [[]] * rows
            a_fields = 0 if self.a_in_tensor_memory else self.place_factor(block, 0, a, 0)
            share = len(b) // self.members
            b_fields = self.place_factor(block, B_START, b[member * share :][:share], 1)
            self.place_scales(block, 0, a_scales, range(0, 128, 32))
            for part in range(len(parts)):
                lanes = range(part * 128 // len(parts), (part + 1) * 128 // len(parts), 32)
                self.place_scales(block, 1, b_scales[part * width :][:width], lanes)
            for row, codes in enumerate(a):
                indices, ks = self.picks(rng) if sparse else ([], [])
                factors = self.scaled(codes, 0, a_scales[row])
                for part, first_lane in enumerate(parts):
                    lane = first_lane + offset(row, row_lanes)
                    self.place_metadata(block, lane, indices)
                    if self.a_in_tensor_memory:
                        block.set_bytes(lane, self.columns - 64, self.in_words(codes))
                    for column, others in enumerate(columns[part * width :][:width]):
                        word = block.words[lane][column] = self.first_sum(rng)
                        if not disabled[4 * member + lane // 32] >> lane % 32 & 1:
                            picked = [others[k] for k in ks] or others
                            results.append((member, lane, column, self.sum(factors, picked, word)))
        body = descriptor("%wide0", 0, a_fields) + descriptor("%wide1", B_START, b_fields)
        experiment = Experiment(blocks)
        experiment.body = by_one_thread(body + self.statement(disabled), self.members)
        changed = experiment.expect_changes()
        for member, lane, column, word in results:
            changed[member].words[lane][column] = word
        for old, new in zip(blocks, changed if self.ashift else [], strict=False):
            shift_rows(old, new, self.columns - 64)
        return experiment

    def in_words(self, codes: list[int]) -> bytes:
        bits = bits_of(self.types[0])
        if bits >= 8 or self.is_packed:
            return packed(codes, bits)
        return bytes(code << 6 - bits for code in codes)


TF32 = ("tf32", "tf32", "f32")
E2M1 = ("e2m1", "e2m1", "f32")
BYTES = ("s8", "u8", "s32")
FP8 = ("e4m3", "e5m2", "f32")
BOTH = (True, True)


def shapes() -> Iterator[Product]:
    """Each of the manual's seven layouts, with A in either memory, dense and sparse."""
    for m, members, ws in [(128, 1, False), (64, 1, False), (256, 2, False), (128, 2, False)] + [
        (m, 1, True) for m in (32, 64, 128)
    ]:
        n = 64 if ws else 16
        yield Product(m=m, n=n, members=members, ws=ws)
        yield Product(
            m=m, n=n, members=members, ws=ws, selector=m // 64 % 2, a_in_tensor_memory=True
        )
    yield Product(m=128, members=2, a_in_tensor_memory=True)
    yield Product(m=64, first_lane=16, a_in_tensor_memory=True, selector=0)
    yield Product(m=64, n=256, swizzle="32", accumulates=False)


def shared_layouts() -> Iterator[Product]:
    for swizzle in ("32", "64", "128"):
        yield Product(m=64, swizzle=swizzle, selector=0 if swizzle != "32" else None)
    for swizzle in ("none", "32", "64", "128"):
        yield Product(m=64, swizzle=swizzle, transposes=BOTH)
    yield Product("tf32", TF32, m=64, swizzle="128/32", transposes=BOTH)
    yield Product("f8f6f4", FP8, n=32, swizzle="64", transposes=BOTH)
    yield Product("i8", BYTES, m=64, swizzle="128", transposes=(False, True), selector=0)


def kinds() -> Iterator[Product]:
    yield Product(types=("f16", "f16", "f16"), m=64)
    yield Product(types=("bf16", "bf16", "f32"), m=64, negates=(True, False))
    yield Product("tf32", TF32, m=64, negates=BOTH, scale_d=3)
    yield Product("tf32", TF32, selector=1, a_in_tensor_memory=True)
    yield Product("i8", BYTES, m=64)
    yield Product("i8", ("u8", "s8", "s32"), m=64, saturates=True, a_in_tensor_memory=True)
    for types in (FP8, ("e2m3", "e3m2", "f32"), ("e2m1", "e4m3", "f16")):
        yield Product("f8f6f4", types, m=64)
        yield Product("f8f6f4", types, m=64, selector=0, a_in_tensor_memory=True)
    yield Product("f8f6f4", ("e4m3", "e4m3", "f32"), m=64, extreme=True)
    yield Product(m=64, extreme=True)


def options() -> Iterator[Product]:
    yield Product(disables_lanes=True)
    yield Product(m=256, members=2, disables_lanes=True, accumulates=False)
    yield Product(a_in_tensor_memory=True, ashift=True)
    yield Product(m=32, n=64, ws=True, masks_columns=True)


def scaled() -> Iterator[Product]:
    yield Product("mxf8f6f4", FP8, n=40, block=32, scale_ids=(1, 3))
    yield Product("mxf8f6f4", ("e2m1", "e3m2", "f32"), block=32, selector=0, scale_ids=(2, 0))
    yield Product("mxf8f6f4", FP8, m=128, n=64, members=2, block=32)
    yield Product("mxf4", E2M1, block=32, scale_ids=(2, 0), a_in_tensor_memory=True)
    yield Product("mxf4", E2M1, block=32, selector=0, negates=(False, True))
    yield Product("mxf4nvf4", E2M1, m=256, members=2, block=16, scale="ue4m3", swizzle="128")
    yield Product("mxf4nvf4", E2M1, block=16, selector=0)


def recipes() -> Iterator[Recipe]:
    for group in (shapes, shared_layouts, kinds, options, scaled):
        yield from ((each.name(), each.set_up) for each in group())


def sm103_recipes() -> Iterator[Recipe]:
    for block, ids in [(32, (3, 1)), (16, (0, 2))]:
        each = Product("mxf4nvf4", E2M1, block=block, scale_ids=ids, k96=True, swizzle="128")
        yield each.name(), each.set_up
