"""Tensor maps: their encoding, the copies that use them, and tensormap.replace."""

import ctypes
import math
import random
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import product

from tests.support.gpu import CudaError, Gpu

from .copies import BARRIER, COMMIT_AND_WAIT, ON_BARRIER, start_barrier, wait
from .kernel import dump_shared, fill_shared, kernel
from .probe import Probe
from .values import bits_of, mixed

SHARED_SIZE, GLOBAL_SIZE = 8192, 32768
# In the order of CUtensorMapDataType.
TYPES = [
    "u8",
    "u16",
    "u32",
    "s32",
    "u64",
    "s64",
    "f16",
    "f32",
    "f64",
    "bf16",
    "f32.ftz",
    "tf32",
    "tf32.ftz",
]
PACKED_TYPES = ["u4", "u4.padded", "u6.padded"]
Ints = tuple[int, ...]


def array(code: str, numbers: Ints) -> bytes:
    return struct.pack(f"{len(numbers)}{code}", *numbers) + bytes(64)


@dataclass(frozen=True)
class Tensor:
    extents: Ints = (72, 20)
    box: Ints = (16, 6)  # for im2col: channels and pixels
    type: str = "u16"
    steps: Ints = ()
    swizzle: int = 0
    interleave: int = 0
    fill: int = 0
    corners: tuple[Ints, Ints] | None = None
    padding: int = 32
    offset: int = 0
    wide: str = ""  # "w" or "w::128", for those modes of im2col

    @property
    def element(self) -> str:
        return self.type.partition(".")[0]

    def all_steps(self) -> Ints:
        return self.steps or (1,) * len(self.extents)

    def inner_bits(self) -> int:
        return 64 << self.interleave if self.interleave else bits_of(self.element)

    def box_bytes(self) -> int:
        if self.corners:
            return math.prod(self.box) * bits_of(self.element) // 8
        counts = [-(-size // step) for size, step in zip(self.box, self.all_steps(), strict=True)]
        return math.prod(counts) * self.inner_bits() // 8

    def encode(self, gpu: Gpu, address: int) -> bytes:
        strides, bits = [], self.inner_bits()
        for extent in self.extents[:-1]:
            strides.append(-(-bits * extent // 256) * 32 + self.padding)
            bits = 8 * strides[-1]
        room = ctypes.create_string_buffer(256)
        aligned = -(-ctypes.addressof(room) // 128) * 128
        head = (
            aligned,
            (TYPES + PACKED_TYPES).index(self.type),
            len(self.extents),
            address + self.offset,
            array("Q", self.extents),
            array("Q", tuple(strides)),
        )
        tail = (array("I", self.all_steps()), self.interleave, self.swizzle, 0, self.fill)
        if self.corners and self.wide:
            corners = (self.corners[0][0], self.corners[1][0])
            mode = int(self.wide != "w")
            gpu.call(
                "cuTensorMapEncodeIm2colWide",
                *head,
                *corners,
                *self.box,
                *tail[:2],
                mode,
                *tail[2:],
            )
        elif self.corners:
            gpu.call(
                "cuTensorMapEncodeIm2col",
                *head,
                *(array("i", corner) for corner in self.corners),
                *self.box,
                *tail,
            )
        else:
            gpu.call("cuTensorMapEncodeTiled", *head, array("I", self.box), *tail)
        return ctypes.string_at(aligned, 128)

    def __str__(self) -> str:
        return " ".join(
            f"{key}={value}" for key, value in vars(self).items() if value != vars(Tensor())[key]
        )


def coordinates(at: Ints) -> str:
    return "[%extra, {" + ", ".join(map(str, at)) + "}]"


def copy_probe(
    name: str, tensor: Tensor, body: str, blocks: int = 1, by_value: bool = False
) -> Probe:
    """The result is shared memory, and then the tensor."""

    def run(gpu: Gpu) -> bytes:
        rng = random.Random(name)
        memory = gpu.upload(
            b"".join(mixed(tensor.element, 512, rng) for _ in range(GLOBAL_SIZE // 512))
        )
        encoded = tensor.encode(gpu, memory)
        text = (
            fill_shared(SHARED_SIZE)
            + start_barrier()
            + body.replace("TENSOR", str(memory))
            + dump_shared(SHARED_SIZE)
        )
        data = gpu.upload(
            b"".join(mixed(tensor.element, 256, rng) for _ in range(blocks * SHARED_SIZE // 256))
        )
        results = gpu.upload(bytes(blocks * SHARED_SIZE))
        if by_value:
            text = "mov.u64 %extra, extra_parameter; cvta.param.u64 %extra, %extra;\n" + text
            gpu.launch(
                kernel(text, blocks, ".align 64 .b8 extra_parameter[128]"),
                blocks,
                32,
                data,
                results,
                encoded,
            )
        else:
            gpu.launch(kernel(text, blocks), blocks, 32, data, results, gpu.upload(encoded))
        return gpu.download(results, blocks * SHARED_SIZE) + gpu.download(memory, GLOBAL_SIZE)

    return Probe(name, run)


def load_text(tensor: Tensor, at: Ints, to: int = 0, offsets: Ints = ()) -> str:
    mode, last = (
        ("im2col", ", {" + ", ".join(map(str, offsets)) + "}") if tensor.corners else ("tile", "")
    )
    return f"""@%p0 cp.async.bulk.prefetch.tensor.{len(at)}d.L2.global.{mode}
            {coordinates(at)}{last};
        @%p0 cp.async.bulk.tensor.{len(at)}d.shared::cluster.global.{mode}.{ON_BARRIER}
            [%shared+{to}], {coordinates(at)}, {BARRIER}{last};
        {wait(tensor.box_bytes())}
        mbarrier.test_wait.parity.shared.b64 %p1, {BARRIER}, 0;
        @%p1 st.shared.u32 [%shared+{SHARED_SIZE - 4}], 0;"""


def load(tensor: Tensor, at: Ints, to: int = 0, offsets: Ints = ()) -> Probe:
    return copy_probe(
        f"load {tensor} at {at} to {to} offsets {offsets}",
        tensor,
        load_text(tensor, at, to, offsets),
    )


def store(tensor: Tensor, at: Ints, operation: str = "") -> Probe:
    opcode, mode = (
        "cp.reduce" if operation else "cp",
        "im2col_no_offs" if tensor.corners else "tile",
    )
    form = f"{len(at)}d.global.shared::cta{operation}.{mode}.bulk_group"
    body = f"@%p0 {opcode}.async.bulk.tensor.{form}"
    return copy_probe(
        f"store{operation} {tensor} at {at}",
        tensor,
        f"{body} {coordinates(at)}, [%shared]; {COMMIT_AND_WAIT}",
    )


def tiled_probes() -> Iterator[Probe]:
    places: list[tuple[Tensor, Ints]] = [
        (Tensor((100,), (64,)), (48,)),
        (Tensor((37, 9)), (24, 5)),
        (Tensor((24, 7, 5), (16, 3, 4)), (16, 5, 2)),
        (Tensor((24, 5, 4, 3), (8, 3, 2, 2)), (8, 3, 1, 2)),
        (Tensor((16, 3, 3, 3, 3), (8, 2, 2, 2, 2)), (8, 1, 2, 0, 2)),
        (Tensor(box=(16, 7), steps=(1, 3)), (8, 15)),
        (Tensor(box=(32, 4), steps=(2, 1)), (8, 1)),
        (Tensor((24, 9, 9), (16, 4, 5), steps=(1, 2, 2)), (0, 1, 3)),
    ]
    for swizzle, width in ((1, 16), (2, 32), (3, 64), (1, 8), (2, 16), (3, 16), (3, 48)):
        places.append((Tensor(box=(width, 18), swizzle=swizzle), (16, 4)))
    for interleave, swizzle in ((1, 0), (2, 1), (2, 0), (1, 1)):
        places.append(
            (Tensor((20, 5, 4), (8, 3, 2), interleave=interleave, swizzle=swizzle), (14, 1, 1))
        )
    places.append(
        (Tensor((20, 4, 3, 3), (8, 2, 2, 2), steps=(2, 1, 1, 1), interleave=1), (3, 1, 1, 0))
    )
    for tensor, at in places:
        yield load(tensor, at)
        yield store(tensor, at)
    for at in ((-8, -2), (200, 0), (3, 0)):
        yield load(Tensor(), at)
        yield store(Tensor(), at)
    for to in (16, 128, 384):
        yield load(Tensor(box=(64, 9), swizzle=3), (0, 0), to)
    for name in TYPES:
        tensor = Tensor((72, 30), (32, 24), name, fill=int("f" in name))
        yield load(tensor, (48, -1))
        yield store(tensor, (48, 1))
        operations = {
            "u32": "add min max inc dec and or xor",
            "s32": "add min max",
            "u64": "add min max xor",
            "s64": "min max",
            "f16": "add min max",
            "bf16": "add min max",
        }
        for operation in operations.get(name, "add" if "f" in name else "").split():
            yield store(tensor, (48, 1), f".{operation}")
    yield store(Tensor(), (0, 0), ".add")
    yield load(Tensor((37, 9), type="f16", fill=1), (24, 5))
    yield store(Tensor((37, 9), type="u32"), (24, 5), ".add")
    yield store(Tensor(type="s64"), (0, 0), ".add")
    yield store(Tensor(type="f32"), (0, 0), ".min")
    yield store(Tensor(type="s32"), (0, 0), ".xor")
    yield store(Tensor(type="s32"), (0, 0), ".inc")
    yield store(Tensor(type="u64"), (0, 0), ".inc")
    yield load(Tensor(), (0, 0, 0))
    yield copy_probe(
        "load by a parameter's map", Tensor(), load_text(Tensor(), (8, 3)), by_value=True
    )
    multicast = f"""setp.eq.u32 %p2, %index, 0; mov.b16 %half0, 3;
        @%p2 cp.async.bulk.tensor.2d.shared::cluster.global.{ON_BARRIER}.multicast::cluster
        [%shared], {coordinates((8, 3))}, {BARRIER}, %half0;"""
    yield copy_probe("load multicast", Tensor(), multicast + wait(Tensor().box_bytes()), 2)


def im2col_probes() -> Iterator[Probe]:
    image = Tensor((24, 9, 7, 3), (16, 64), corners=((-1, -1), (-1, -1)))
    yield load(image, (8, 6, 4, 0), offsets=(0, 0))
    yield load(image, (16, -1, -1, 2), offsets=(2, 1))
    yield load(replace(image, corners=((0, -2), (-2, 1))), (0, 3, 2, 1), offsets=(2, 0))
    yield load(replace(image, steps=(1, 2, 3, 1)), (0, 3, 2, 0), offsets=(1, 1))
    yield load(replace(image, steps=(1, 2, 2, 1)), (0, 2, 0, 0), offsets=(1, 1))
    yield load(replace(image, swizzle=1, type="f16", fill=1), (0, 0, 0, 0), offsets=(0, 1))
    yield load(Tensor((16, 11, 4), (8, 40), corners=((-2,), (1,))), (8, 4, 1), offsets=(1,))
    yield load(
        Tensor((8, 4, 3, 3, 2), (8, 50), corners=((-1, 0, -1), (0, -1, -1))),
        (0, 1, 1, 0, 0),
        offsets=(1, 0, 2),
    )
    for corners, operation in product((((0, 0), (0, 0)), ((1, 0), (-2, -1))), ("", ".add")):
        yield store(replace(image, type="u32", corners=corners), (8, 3, 4, 1), operation)


def replace_probe(before: Tensor, after: Tensor, changes: str) -> Probe:
    """Edits a copy of the map in shared memory, publishes it, and loads through it."""
    body = """mad.wide.u32 %wide0, %thread, 4, %extra; mad.lo.u32 %word0, %thread, 4, %shared;
        ld.global.u32 %word1, [%wide0]; st.shared.u32 [%word0+16384], %word1; bar.sync 0;\n"""
    for change in changes.split(";"):
        field, value = change.split(maxsplit=1)
        bits = 64 if field in ("global_address", "global_stride") else 32
        body += f"@%p0 tensormap.replace.tile.{field}.shared::cta.b1024.b{bits} "
        body += f"[%shared+16384], {value};\n"
    body += """bar.sync 0;
        tensormap.cp_fenceproxy.global.shared::cta.tensormap::generic.release.gpu.sync.aligned
            [%extra], [%shared+16384], 128;
        fence.proxy.tensormap::generic.acquire.gpu [%extra], 128; bar.sync 0;\n"""
    return copy_probe(
        f"replace {changes}", before, body + load_text(after, (64, 2, 0)[: len(after.extents)])
    )


def replace_probes() -> Iterator[Probe]:
    plain = Tensor()
    yield replace_probe(plain, plain, "global_address TENSOR+256")
    yield replace_probe(plain, plain, "global_dim 0, 67; global_dim 1, 5; global_stride 0, 320")
    yield replace_probe(
        plain,
        Tensor(box=(32, 9), steps=(1, 2)),
        "box_dim 0, 32; box_dim 1, 9; element_stride 1, 2; swizzle_mode 2",
    )
    yield replace_probe(Tensor((72, 20, 2), (16, 6, 1)), plain, "rank 1")
    for code, name in ((7, "f32"), (8, "f32"), (9, "f64"), (10, "bf16"), (11, "tf32")):
        yield replace_probe(plain, Tensor(type=name), f"elemtype {code}; fill_mode 1")


def encoding_probe(tensor: Tensor) -> Probe:
    def run(gpu: Gpu) -> bytes:
        try:
            tensor.encode(gpu, gpu.upload(bytes(64)))
        except CudaError as error:
            return bytes([error.status])
        return b"\0"

    return Probe(f"encode {tensor}", run)


def encoding_probes() -> Iterator[Probe]:
    cube = Tensor((20, 5, 4), (8, 3, 2))
    image = Tensor((24, 9, 7, 3), (16, 64), corners=((0, 0), (0, 0)))
    tensors = [
        Tensor(),
        Tensor(offset=8),
        Tensor(padding=8),
        Tensor(padding=-64),
        Tensor(padding=2**40),
        Tensor(fill=1),
        Tensor(swizzle=4),
        Tensor(interleave=1),
        Tensor((2,) * 6, (8,) * 6),
    ]
    tensors += [Tensor(box=box) for box in ((4, 4), (0, 4), (256, 256), (256, 257), (80, 1))]
    tensors += [Tensor(extents) for extents in ((0, 4), (16, 2**32), (16, 2**32 + 1))]
    tensors += [Tensor(steps=steps) for steps in ((0, 1), (1, 0), (1, 8), (1, 9), (3, 1))]
    tensors += [Tensor(box=(width, 4), swizzle=1) for width in (16, 24)]
    tensors += [replace(cube, box=(256, rows, 2), type="u32") for rows in (100, 113, 114, 115, 128)]
    tensors += [
        replace(cube, box=(256, 256, 2), type="u32", steps=s)
        for s in ((1, 1, 2), (1, 4, 1), (4, 1, 1))
    ]
    tensors += [replace(cube, interleave=i, swizzle=s) for i, s in product((1, 2), range(4))]
    tensors += [
        replace(cube, interleave=2, swizzle=1, offset=16),
        replace(cube, interleave=2, swizzle=1, padding=16),
        replace(cube, interleave=1, box=(3, 3, 3)),
    ]
    tensors += [
        replace(image, box=box) for box in ((16, 1024), (16, 1025), (4, 8), (264, 8), (256, 1024))
    ]
    tensors += [
        replace(image, corners=((low, 0), (high, 0)))
        for low, high in ((-128, 127), (-129, 0), (0, 128), (4, -4), (5, -4), (6, -4))
    ]
    return map(encoding_probe, tensors)


def probes() -> Iterator[Probe]:
    yield from tiled_probes()
    yield from im2col_probes()
    yield from replace_probes()
    yield from encoding_probes()
