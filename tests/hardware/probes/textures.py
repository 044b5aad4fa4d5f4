"""tex, tld4 and txq."""

import math
import random
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from tests.support.gpu import Gpu

from .images import (
    ADDRESS_MODES,
    AS_INTEGER,
    CUBEMAP,
    EXACT_TRILINEAR,
    FORMATS,
    GATHER,
    LAYERED,
    NORMALIZED,
    SEAMLESS,
    SRGB,
    Image,
    Sampler,
)
from .kernel import kernel, load_registers, store_registers, vector
from .probe import Probe
from .values import values

SIZES = {
    "1d": (13, 0, 0),
    "2d": (13, 7, 0),
    "3d": (6, 5, 4),
    "a1d": (13, 0, 3),
    "a2d": (13, 7, 3),
    "cube": (8, 8, 6),
    "acube": (8, 8, 12),
}
EDGES = (
    0.0,
    -0.0,
    1.0,
    -1.0,
    0.5,
    1e-9,
    -1e-9,
    1e-40,
    -1e-40,
    1e9,
    -1e9,
    3e38,
    math.inf,
    -math.inf,
    math.nan,
    0.99999994,
)
RECORD_WORDS = 16


def image_for(
    geometry: str, element: str = "f32", channels: int = 4, flags: int = 0, levels: int = 0
) -> Image:
    flags |= LAYERED * geometry.startswith("a") | CUBEMAP * geometry.endswith("cube")
    return Image(SIZES[geometry], element, channels, flags, levels)


@dataclass(frozen=True)
class Lookup:
    """Each thread reads coordinates, a level or two gradients, offsets, and a depth."""

    instruction: str
    image: Image
    sampler: Sampler = Sampler()
    regime: str = "near"
    options: str = ""  # any of "offset", "depth", "resident", "edges"
    count: int = 512

    def name(self) -> str:
        text = f"{self.instruction} {self.image} / {self.sampler} / {self.regime} {self.options}"
        return " ".join(text.split())

    def geometry(self) -> str:
        return next(part for part in self.instruction.split(".") if part in SIZES)

    def axes(self) -> int:
        return 3 if self.geometry().endswith("cube") else int(self.geometry()[-2])

    def texels(self) -> list[bytes]:
        rng = random.Random(self.name())
        levels = range(max(self.image.levels, 1))
        return [
            values(self.image.element, self.regime, self.image.level_bytes(level), rng)
            for level in levels
        ]

    def coordinate(self, extent: int, rng: random.Random) -> bytes:
        if self.instruction.endswith("s32"):
            return struct.pack("i", int(rng.random() * (extent + 6)) - 3)
        if "edges" in self.options and rng.random() < 0.4:
            return struct.pack("f", rng.choices(EDGES)[0])
        if self.geometry().endswith("cube"):
            return struct.pack("f", rng.random() * 6 - 3)
        place = extent * (rng.random() * 5 - 2 if rng.random() < 0.3 else rng.random())
        if rng.random() < 0.2:
            place = round(place * 2) / 2
        return struct.pack("f", place / extent if self.sampler.flags & NORMALIZED else place)

    def record(self, rng: random.Random) -> bytes:
        layer = (
            struct.pack("i", int(rng.random() * 6) - 1) if self.geometry().startswith("a") else b""
        )
        place = b"".join(self.coordinate(extent, rng) for extent in self.image.size[: self.axes()])
        if ".grad" in self.instruction:
            # Coarse, since the rounding of finer gradients is only approximated.
            scale = 2.0 ** -(4 + rng.getrandbits(2))
            detail = struct.pack("8f", *((rng.getrandbits(3) - 4) * scale for _ in range(8)))
        else:
            level = rng.random() * 6 - 1
            detail = (
                struct.pack("i28x", int(level))
                if self.instruction.endswith("s32")
                else struct.pack("f28x", level)
            )
        rest = struct.pack(
            "3if", *(rng.getrandbits(4) - 8 for _ in range(3)), rng.random() * 2 - 0.5
        )
        return (layer + place).ljust(16, b"\0") + detail + rest

    def records(self) -> bytes:
        rng = random.Random(self.name() + " places")
        return b"".join(self.record(rng) for _ in range(self.count))

    def ptx(self) -> str:
        width = {1: 1, 2: 2}.get(self.axes(), 4)
        places = {1: 1, 2: 2}.get(self.axes() + self.geometry().startswith("a"), 4)
        halves = ".v4.f16" in self.instruction
        results = vector("half" if halves else "d", 2 if "f16x2" in self.instruction else 4)
        operands = [
            results + "|%p0" * ("resident" in self.options),
            f"[%extra, {vector('c', places)}]",
        ]
        operands += ["%c4"] * (".level" in self.instruction)
        operands += [vector("c", width, 4), vector("c", width, 8)] * (".grad" in self.instruction)
        operands += [vector("c", width, 12)] * ("offset" in self.options) + ["%c15"] * (
            "depth" in self.options
        )
        body = (
            load_registers("c", RECORD_WORDS, 0, 4 * RECORD_WORDS)
            + ".reg .b32 %d<4>; mov.b32 %d2, 0; mov.b32 %d3, 0;\n"
        )
        body += f"{self.instruction} {', '.join(operands)};\n"
        body += "".join(f"cvt.u32.u16 %d{i}, %half{i};" for i in range(4)) * halves
        body += "selp.b32 %d3, 1, 0, %p0;" * ("resident" in self.options)
        return kernel(body + store_registers("d", 4))

    def run(self, gpu: Gpu) -> bytes:
        texture = self.sampler.create_texture(gpu, self.image.create_resource(gpu, self.texels()))
        return gpu.transform(
            self.ptx(), (self.count // 128, 128), self.records(), 16 * self.count, texture
        )


def tex(geometry: str, prefix: str = "tex", types: str = "v4.f32.f32") -> str:
    return f"{prefix}.{geometry}.{types}"


def addressing() -> Iterator[Lookup]:
    for geometry, mode, linear, flags in product(
        ("1d", "2d", "3d", "a1d", "a2d"), ADDRESS_MODES, (False, True), (0, NORMALIZED)
    ):
        sampler = Sampler(mode, linear, flags, border=(0.25, -3.1, 7, 1e-3))
        yield Lookup(tex(geometry), image_for(geometry), sampler)
        if geometry == "2d":
            yield Lookup(tex(geometry), image_for(geometry), sampler, options="edges")
            yield Lookup(tex(geometry), image_for(geometry), sampler, options="offset")
            yield Lookup(tex(geometry), Image(memory="pitched"), sampler)
            yield Lookup(tex(geometry, types="v4.f32.s32"), image_for(geometry), sampler)
    for size in (
        (8192, 0, 0),
        (8193, 0, 0),
        (65536, 0, 0),
        (65537, 0, 0),
        (3, 3, 2048),
        (3, 3, 2049),
        (3, 8193, 2),
        (2, 2, 16384),
    ):
        yield Lookup(
            tex("3d" if size[2] else "1d"), Image(size, "u8", 1), Sampler("wrap", True, NORMALIZED)
        )
    yield Lookup(
        tex("2d", "tex.level"),
        Image((9001, 4, 0), "u8", 1, levels=4),
        Sampler("wrap", True, NORMALIZED, True),
    )
    for width, mode, linear in product((1, 1000, 9001), ("wrap", "clamp", "mirror"), (False, True)):
        yield Lookup(tex("1d"), Image((width, 0, 0), channels=1), Sampler(mode, linear, NORMALIZED))
    for geometry in ("2d", "3d", "a1d", "a2d"):
        yield Lookup(tex(geometry, types="v4.f32.s32"), image_for(geometry), options="offset")
    for geometry in ("1d", "3d", "a1d", "a2d"):
        yield Lookup(tex(geometry), image_for(geometry), Sampler(linear=True), options="offset")
    for geometry, linear, flags in product(
        ("cube", "acube"), (False, True), (NORMALIZED, NORMALIZED | SEAMLESS, 0)
    ):
        for mode in ("wrap", "clamp"):
            yield Lookup(tex(geometry), image_for(geometry), Sampler(mode, linear, flags))
    yield Lookup(tex("cube"), image_for("cube"), Sampler(flags=NORMALIZED), options="edges")
    yield Lookup(tex("2d"), Image(), options="resident")
    yield Lookup(tex("2d"), image_for("1d"))
    yield Lookup(tex("1d"), Image())
    for mode, coordinates in product(("clamp", "border"), ("s32", "f32")):
        yield Lookup(
            tex("1d", types=f"v4.f32.{coordinates}"),
            Image((40, 0, 0), memory="linear"),
            Sampler(mode, border=(1, 2, 3, 4)),
        )


def formats() -> Iterator[Lookup]:
    for element, channels in product(FORMATS, (1, 2, 4)):
        exact = "f32" if "f" in element else element[0] + "32"
        border = Sampler("border", flags=AS_INTEGER, border=(0.3, -0.7, 300.0, 1e-42))
        yield Lookup(
            tex("2d", types=f"v4.{exact}.f32"),
            image_for("2d", element, channels),
            border,
            "special",
        )
        yield Lookup(
            tex("1d", types=f"v4.{exact}.s32"),
            Image((40, 0, 0), element, channels, memory="linear"),
            border,
            "any",
        )
    for element, geometry in product(("u8", "s8", "u16", "s16", "f16"), ("1d", "2d", "3d")):
        for linear in (False, True):
            yield Lookup(
                tex(geometry),
                image_for(geometry, element),
                Sampler("border", linear, border=(0.3, -0.7, 300.0, 1e-3)),
            )
    for element, geometry, regime in product(
        ("f16", "f32"), ("1d", "2d", "3d"), ("spread", "tiny", "huge", "zeros", "special", "any")
    ):
        yield Lookup(tex(geometry), image_for(geometry, element), Sampler(linear=True), regime)
    for element, linear in product(("u8", "s8", "s16"), (False, True)):
        yield Lookup(tex("2d"), image_for("2d", element), Sampler(linear=linear), "huge")
    rng = random.Random("borders")
    for element, flags in [*product(("u8", "s8", "u16", "s16"), (0,)), ("u8", SRGB)] * 6:
        colour = tuple(
            round(rng.random() * 1.6 - 0.6 * element.startswith("s") - 0.1, 6) for _ in range(4)
        )
        yield Lookup(
            tex("2d"),
            image_for("2d", element),
            Sampler("border", flags=flags, border=colour),
            count=128,
        )
    yield Lookup(tex("3d"), image_for("3d", "u8"), Sampler(linear=True, flags=SRGB))
    for channels, linear in product((1, 2, 4), (False, True)):
        yield Lookup(
            tex("2d"), Image((32, 32, 0), "u8", channels), Sampler(linear=linear, flags=SRGB)
        )
    for element, types, linear in product(
        ("u8", "f16", "f32"), ("v4.f16.f32", "v2.f16x2.f32"), (False, True)
    ):
        yield Lookup(
            tex("2d", types=types), image_for("2d", element), Sampler(linear=linear), "spread"
        )
    for linear in (False, True):
        yield Lookup(tex("2d"), Image(channels=1), Sampler(linear=linear), options="depth")


def mipmaps() -> Iterator[Lookup]:
    pyramid = Image((24, 16, 0), levels=5)
    for linear, linear_levels, flags in product(
        (False, True), (False, True), (NORMALIZED, NORMALIZED | EXACT_TRILINEAR)
    ):
        sampler = Sampler("wrap", linear, flags, linear_levels)
        for prefix in ("tex.base", "tex.level", "tex.grad"):
            yield Lookup(tex("2d", prefix), pyramid, sampler)
        yield Lookup(
            tex("2d", "tex.level"), pyramid, replace(sampler, bias=0.3, level_range=(0.6, 2.7))
        )
        yield Lookup(tex("2d"), pyramid, replace(sampler, bias=1.3))
        yield Lookup(tex("2d", "tex.base"), pyramid, replace(sampler, level_range=(1.6, 2.7)))
        yield Lookup(tex("2d", "tex.level"), pyramid, replace(sampler, bias=-0.7))
    sampler = Sampler("clamp", True, NORMALIZED, True)
    for geometry in SIZES:
        yield Lookup(tex(geometry, "tex.level"), image_for(geometry, levels=3), sampler)
        yield Lookup(tex(geometry, "tex.grad"), image_for(geometry, levels=3), sampler)
    for regime in ("spread", "special", "zeros"):
        yield Lookup(tex("3d", "tex.level"), image_for("3d", levels=3), sampler, regime)
        yield Lookup(tex("2d", "tex.level"), pyramid, replace(sampler, linear=False), regime)
    for element in ("u8", "s16", "f16"):
        yield Lookup(tex("2d", "tex.level"), replace(pyramid, element=element), sampler)
    yield Lookup(tex("2d", "tex.level"), pyramid, replace(sampler, flags=0))
    yield Lookup(tex("2d", "tex.level"), pyramid, sampler, options="offset")
    yield Lookup(tex("2d", "tex.level", "v4.f32.s32"), pyramid, sampler)
    yield Lookup(tex("2d", "tex.grad"), Image(), sampler)


def gathers() -> Iterator[Lookup]:
    for component, mode in zip("rgba", ADDRESS_MODES, strict=True):
        sampler = Sampler(mode, flags=NORMALIZED, border=(1, 2, 3, 4))
        yield Lookup(tex("2d", f"tld4.{component}"), Image(flags=GATHER), sampler)
        yield Lookup(
            tex("2d", f"tld4.{component}"),
            Image(element="u8", channels=2, flags=GATHER),
            options="offset",
        )
    yield Lookup(
        tex("2d", "tld4.g", "v4.s32.f32"),
        Image(element="s16", flags=GATHER),
        Sampler(flags=AS_INTEGER),
    )
    for geometry in ("a2d", "cube", "acube"):
        yield Lookup(tex(geometry, "tld4.b"), image_for(geometry), Sampler(flags=NORMALIZED))
    yield Lookup(tex("cube", "tld4.r"), image_for("cube"), Sampler("wrap", flags=NORMALIZED))
    yield Lookup(tex("2d", "tld4.r"), Image(element="s8", flags=GATHER), regime="huge")
    yield Lookup(tex("2d", "tld4.r"), Image(element="f16", flags=GATHER), regime="special")
    yield Lookup(tex("2d", "tld4.r"), Image(flags=GATHER), regime="special")


def query(attribute: str, image: Image) -> Probe:
    instruction = f"txq.{attribute}.b32 %d0, [%extra]{', %thread' * ('level.' in attribute)};"
    name = f"txq.{attribute} {image}"

    def run(gpu: Gpu) -> bytes:
        texels = [bytes(image.level_bytes(level)) for level in range(max(image.levels, 1))]
        texture = Sampler("mirror", True, NORMALIZED).create_texture(
            gpu, image.create_resource(gpu, texels)
        )
        return gpu.transform(
            kernel(".reg .b32 %d0;" + instruction + store_registers("d", 1)),
            (1, 4),
            bytes(4),
            16,
            texture,
        )

    return Probe(name, run)


def probes() -> Iterator[Probe]:
    for group in (addressing, formats, mipmaps, gathers):
        yield from (Probe(lookup.name(), lookup.run) for lookup in group())
    images = [
        *(image_for(geometry, levels=3) for geometry in SIZES),
        Image(element="u8", channels=2),
    ]
    for attribute in ("width", "height", "depth", "level.width", "level.height", "level.depth"):
        yield from (query(attribute, image) for image in images)
