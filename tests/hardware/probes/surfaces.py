"""suld, sust, sured, suq and istypep."""

import random
import struct
from collections.abc import Iterator
from itertools import product

from tests.support.gpu import Gpu

from .images import FORMATS, SURFACE, Image, array_resource
from .kernel import kernel, load_registers, store_registers, vector
from .probe import Probe
from .textures import image_for
from .values import mixed

THREADS = 32
GEOMETRIES = {"1d": 1, "2d": 2, "3d": 4, "a1d": 2, "a2d": 4}


def places(image: Image, geometry: str, step: int, inside: bool, rng: random.Random) -> bytes:
    """Coordinates for each thread. `step` is the size of an access, or 0 to count in texels."""
    width, height, depth = image.level_size(0)
    extents = (width * image.texel_bytes() // step if step else width, height, depth)
    margin = 0 if inside else 2
    records = b""
    for _ in range(THREADS):
        x, y, z = (int(rng.random() * (extent + 2 * margin)) - margin for extent in extents)
        x *= step or 1
        records += struct.pack("4i", *((z, x, y, 0) if geometry.startswith("a") else (x, y, z, 0)))
    return records


def surface_probe(instruction: str, operands: str, image: Image, geometry: str, step: int) -> Probe:
    """The threads take turns. The result is their registers, and then the array."""
    name = f"{instruction} {image}"

    def run(gpu: Gpu) -> bytes:
        rng = random.Random(name)
        array = image.create_array(gpu, [rng.randbytes(image.level_bytes())])
        surface = gpu.create("cuSurfObjectCreate", array_resource(array))
        data = places(image, geometry, step, "trap" in instruction and image.channels != 2, rng)
        place = f"[%extra, {vector('c', GEOMETRIES[geometry])}]"
        body = load_registers("c", 4, 0, 16) + load_registers("d", 4, len(data), 16)
        data += mixed("f32" if "f" in image.element else "s32", 16 * THREADS, rng)
        body += f"""mov.b64 %wide0, {{%d0, %d1}}; mov.b64 %wide1, {{%d2, %d3}};
            mov.b32 {{%half0, %half1}}, %d0; mov.b32 {{%half2, %half3}}, %d1; mov.u32 %word0, 0;
        turn:
            setp.eq.u32 %p0, %word0, %thread;
            @%p0 {instruction} {operands.replace("@", place)};
            membar.gl; bar.sync 0;
            add.u32 %word0, %word0, 1; setp.lt.u32 %p0, %word0, {THREADS}; @%p0 bra turn;\n"""
        if "%half" in operands:
            mask = 0x00FF00FF if ".b8" in instruction else 0xFFFFFFFF
            body += (
                f"mov.b32 %d0, {{%half0, %half1}}; mov.b32 %d1, {{%half2, %half3}}; "
                f"and.b32 %d0, %d0, {mask}; and.b32 %d1, %d1, {mask};"
            )
        if "%wide" in operands:
            body += "mov.b64 {%d0, %d1}, %wide0; mov.b64 {%d2, %d3}, %wide1;"
        body += "selp.u32 %d0, 1, 0, %p1;" * ("%p1" in operands)
        results = gpu.transform(
            kernel(body + store_registers("d", 4)), (1, THREADS), data, 16 * THREADS, surface
        )
        return results + image.copy(gpu, array, None)

    return Probe(name, run)


def moves(geometry: str, count: int, bits: int, policy: str, image: Image) -> Iterator[Probe]:
    form = f"b.{geometry}{f'.v{count}' * (count > 1)}.b{bits}.{policy}"
    registers = vector({32: "d", 64: "wide"}.get(bits, "half"), count)
    yield surface_probe(f"suld.{form}", f"{registers}, @", image, geometry, count * bits // 8)
    yield surface_probe(f"sust.{form}", f"@, {registers}", image, geometry, count * bits // 8)


def probes() -> Iterator[Probe]:
    for geometry, policy in product(GEOMETRIES, ("trap", "clamp", "zero")):
        yield from moves(geometry, 1, 32, policy, image_for(geometry, "u32", 1, SURFACE))
    for count, bits, policy in product((1, 2, 4), (8, 16, 32, 64), ("clamp", "zero")):
        if count * bits <= 128:
            yield from moves("2d", count, bits, policy, image_for("2d", "u16", 4, SURFACE))
    yield from moves("2d", 1, 32, "trap", image_for("2d", "u16", 2, SURFACE))
    yield from moves("a2d", 1, 32, "zero", image_for("cube", "u8", 4, SURFACE))
    image = image_for("2d", "u32", 1, SURFACE)
    yield surface_probe("suld.b.2d.cg.b32.clamp", "{%d0}, @", image, "2d", 2)
    for element, channels in product(FORMATS, (1, 4)):
        yield surface_probe(
            "sust.p.2d.v4.b32.zero",
            f"@, {vector('d', 4)}",
            image_for("2d", element, channels, SURFACE),
            "2d",
            0,
        )
    reductions = (
        "b.add.u32 b.add.s32 b.add.u64 b.min.u32 b.min.s32 b.max.u64 b.max.s64 "
        "b.and.b32 b.or.b32 p.add.b32 p.min.b32 p.max.b64"
    )
    for reduction, element in product(reductions.split(), ("u32", "s32")):
        addressing, operation, kind = reduction.split(".")
        size = int(kind[1:]) // 8
        image = image_for("2d", element, size // 4, SURFACE)
        operands = "@, %wide0" if size == 8 else "@, %d0"
        yield surface_probe(
            f"sured.{addressing}.{operation}.2d.{kind}.clamp",
            operands,
            image,
            "2d",
            size * (addressing == "b"),
        )
    for attribute, geometry in product(("width", "height", "depth"), ("1d", "3d", "a2d")):
        yield surface_probe(
            f"suq.{attribute}.b32",
            "%d0, [%extra]",
            image_for(geometry, "u16", 2, SURFACE),
            geometry,
            4,
        )
    for kind in ("texref", "samplerref", "surfref"):
        yield surface_probe(f"istypep.{kind}", "%p1, %extra", Image(flags=SURFACE), "2d", 4)
