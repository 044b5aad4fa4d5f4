"""The layouts of sm_100 and sm_120 as the PTX manual draws them, for whichever driver is there.

Run it as `python3 -m tests.hardware.by_the_manual CHECK`.
"""

import random
import struct
import sys
from itertools import product

from .measure import NativeGpu
from .probes.copies import BARRIER, COMMIT_AND_WAIT, MEET, ON_BARRIER, start_barrier, wait
from .probes.kernel import dump_shared, fill_shared, kernel, load_registers, store_registers, vector
from .probes.tensors import Tensor, coordinates

#: Exponent and fraction bits.
FORMATS = {"e2m1": (2, 1), "e2m3": (2, 3), "e3m2": (3, 2), "e4m3": (4, 3), "ue8m0": (8, 0)}
LANES = [divmod(lane, 4) for lane in range(32)]
rng = random.Random(1)


def value(element: str, bits: int) -> float:
    exponent_bits, fraction_bits = FORMATS[element]
    head, fraction = divmod(bits, 1 << fraction_bits)
    sign, exponent = divmod(head, 1 << exponent_bits)
    significand = (exponent != 0) + fraction / 2**fraction_bits
    return float(
        (-1) ** sign * significand * 2.0 ** (max(exponent, 1) + 1 - 2 ** (exponent_bits - 1))
    )


def pack(elements: list[int], bits: int) -> bytes:
    number = sum(element << bits * i for i, element in enumerate(elements))
    return number.to_bytes(len(elements) * bits // 8, "little")


def check_product(
    gpu: NativeGpu, kind: str, types: tuple[str, str], scale: str, blocks: int, is_sparse: bool
) -> None:
    """Every sum is exact. The scales come from the last bytes and lanes that can be chosen."""
    bits = 4 if "mxf4" in kind else 8
    run = 32 // bits  # the elements of a register
    depth = 8 * run << is_sparse
    a = [[rng.getrandbits(1 + sum(FORMATS[types[0]])) for _ in range(8 * run)] for _ in range(16)]
    b = [[rng.getrandbits(1 + sum(FORMATS[types[1]])) for _ in range(depth)] for _ in range(8)]
    scales = [
        [rng.choice((0x30, 0x38, 0x3C) if scale == "e4m3" else (126, 127, 128)) for _ in range(4)]
        for _ in range(24)
    ]
    # With 0b1101 for metadata, the second and the fourth of each four bytes of a row are stored.
    unit = 8 // bits
    columns = [k for k in range(depth) if not is_sparse or k // unit % 2 == 1]

    def registers(element: str, line: list[int], first: int) -> bytes:
        return pack(
            [x << 2 * (element == "e2m1" and bits == 8) for x in line[first : first + run]], bits
        )

    data = b""
    for g, t in LANES:
        data += b"".join(
            registers(types[0], a[g + 8 * (i % 2)], run * (t + i // 2 * 4)) for i in range(4)
        )
        data += b"".join(
            registers(types[1], b[g], run * (t + i * 4)) for i in range(2 << is_sparse)
        ).ljust(16)
        data += bytes(scales[g + 8 * (t - 2)] if t >= 2 else 4) + bytes(
            scales[16 + g] if t == 3 else 4
        )
    first = 4 - blocks
    operands = [
        vector("d", 4),
        vector("r", 4),
        vector("r", 2 << is_sparse, 4),
        "{%zero, %zero, %zero, %zero}",
    ]
    operands += ["0xdddddddd", "0"] * is_sparse
    operands += ["%r8", f"{{{first}, 1}}", "%r9", f"{{{first}, 3}}"] * (blocks != 0)
    name = (
        f"mma{'.sp::ordered_metadata' * is_sparse}.sync.aligned.m16n8k{depth}.row.col.kind::{kind}"
    )
    name += f".block_scale.scale_vec::{blocks}X" * (blocks != 0) + f".f32.{types[0]}.{types[1]}.f32"
    name += f".u{scale.removeprefix('u')}" * (blocks != 0)
    body = load_registers("r", 10, 0, 40) + ".reg .b32 %d<4>, %zero; mov.b32 %zero, 0;"
    body += f"{name} {', '.join(operands)};" + store_registers("d", 4)

    def factor(line: int, k: int) -> float:
        return value(scale, scales[line][first + k * blocks // depth]) if blocks else 1

    def total(row: int, column: int) -> float:
        return sum(
            value(types[0], x)
            * factor(row, k)
            * value(types[1], b[column][k])
            * factor(16 + column, k)
            for x, k in zip(a[row], columns, strict=True)
        )

    wanted = tuple(total(g + i // 2 * 8, 2 * t + i % 2) for g, t in LANES for i in range(4))
    assert struct.unpack("128f", gpu.transform(kernel(body), (1, 32), data, 512)) == wanted, name


def products(gpu: NativeGpu) -> None:
    for is_sparse in (False, True):
        check_product(gpu, "f8f6f4", ("e3m2", "e2m1"), "", 0, is_sparse)
        check_product(gpu, "mxf8f6f4", ("e2m1", "e2m3"), "ue8m0", 1, is_sparse)
        check_product(gpu, "mxf4", ("e2m1", "e2m1"), "ue8m0", 2, is_sparse)
        check_product(gpu, "mxf4nvf4", ("e2m1", "e2m1"), "e4m3", 4, is_sparse)


def matrix_moves(gpu: NativeGpu) -> None:
    start = fill_shared(512) + ".reg .b32 %d<4>; mad.lo.u32 %word0, %thread, 16, %shared;"
    results = vector("d", 4)
    for suffix, bits in (("b8", 8), ("b8x16.b6x16_p32", 6), ("b8x16.b4x16_p64", 4)):
        lines = [[rng.getrandbits(bits) for _ in range(16)] for _ in range(32)]
        data = b"".join(pack(line, bits).ljust(16, b"\xff") for line in lines)
        places = [(g, t, i, j) for g, t in LANES for i, j in product(range(4), repeat=2)]
        shapes = {
            "m16n16.x2.trans": [
                lines[i // 2 * 16 + 4 * t + j][g + i % 2 * 8] for g, t, i, j in places
            ]
        }
        if bits != 8:
            shapes["m8n16.x4"] = [lines[8 * i + g][4 * t + j] for g, t, i, j in places]
        for shape, wanted in shapes.items():
            load = f"ldmatrix.sync.aligned.{shape}.shared.{suffix} {results}, [%word0];"
            got = gpu.transform(kernel(start + load + store_registers("d", 4)), (1, 32), data, 512)
            assert got == bytes(wanted), load
    data = rng.randbytes(512)
    store = f"stmatrix.sync.aligned.m16n8.x4.trans.shared.b8 [%word0], {vector('r', 4)};"
    body = start + load_registers("r", 4, 0, 16) + store + dump_shared(512)
    got = gpu.transform(kernel(body), (1, 32), data, 512)
    for (g, t), i, j in product(LANES, range(4), range(4)):
        assert (
            got[(8 * i + 2 * t + j % 2) * 16 + g + j // 2 * 8] == data[(4 * g + t) * 16 + 4 * i + j]
        )


def bulk_store(gpu: NativeGpu) -> None:
    data = rng.randbytes(512)
    body = "setp.eq.u32 %p0, %thread, 0; @%p0 st.bulk.weak.shared::cta [%shared+24], 200, 0;"
    got = gpu.transform(kernel(fill_shared(512) + body + dump_shared(512)), (1, 32), data, 512)
    assert got == data[:24] + bytes(200) + data[224:]


def copy(gpu: NativeGpu, tensor: Tensor, body: str, blocks: int = 1) -> tuple[bytes, bytes, bytes]:
    """The tensor before, the blocks' shared memory (at first all ones), and the tensor after."""
    before, size = rng.randbytes(16384), 2048
    memory = gpu.upload(before)
    text = kernel(fill_shared(size) + start_barrier() + body + dump_shared(size), blocks)
    shared = gpu.transform(
        text,
        (blocks, 32),
        b"\1" * size * blocks,
        size * blocks,
        gpu.upload(tensor.encode(gpu, memory)),
    )
    return before, shared, gpu.download(memory, len(before))


def load(mode: str, at: tuple[int, ...], size: int, last: str = "") -> str:
    rank = 2 if "gather" in mode else len(at)
    name = f"cp.async.bulk.tensor.{rank}d.shared::cta.global.{mode}.{ON_BARRIER}"
    return f"@%p0 {name} [%shared], {coordinates(at)}, {BARRIER}{last}; {wait(size)}"


def four_rows(gpu: NativeGpu) -> None:
    tensor, at = Tensor((64, 20), (32, 1), "u8", padding=0), (16, 7, 2, 25, 3)
    memory, shared, _ = copy(gpu, tensor, load("tile::gather4", at, 128))
    assert (
        shared[:129]
        == b"".join(memory[64 * y + 16 :][:32] if y < 20 else bytes(32) for y in at[1:]) + b"\1"
    )
    store = "@%p0 cp.async.bulk.tensor.2d.global.shared::cta.tile::scatter4.bulk_group"
    before, _, after = copy(gpu, tensor, f"{store} {coordinates(at)}, [%shared]; {COMMIT_AND_WAIT}")
    assert after == bytes(
        1 if i // 64 in (7, 2, 3) and 16 <= i % 64 < 48 else x for i, x in enumerate(before)
    )


def packed_types(gpu: NativeGpu) -> None:
    for name, group in (("u4.padded", 8), ("u6.padded", 12)):
        tensor = Tensor((256, 4), (128, 2), name, padding=0)
        memory, shared, _ = copy(gpu, tensor, load("tile", (128, 1), 16 * group))
        for i in range(16):
            assert shared[16 * i :][:group] == memory[(24 + i // 8 * 16 + i % 8) * group :][:group]
    tensor = Tensor((256, 4), (64, 2), "u4", padding=0)
    memory, shared, _ = copy(gpu, tensor, load("tile", (32, 1), 64))
    assert shared[:65] == memory[144:176] + memory[272:304] + b"\1"


def wide_atoms(gpu: NativeGpu) -> None:
    """The order of the 16-byte pieces in successive rows."""
    for swizzle, rows in ((4, "01234567 23016745 45670123 67452301"), (6, "01234567 45670123")):
        tensor = Tensor((128, 8), (128, 8), "u8", swizzle=swizzle, padding=0)
        memory, shared, _ = copy(gpu, tensor, load("tile", (0, 0), 1024))
        order = enumerate((rows.split() * 4)[:8])
        assert shared[:1024] == b"".join(
            memory[128 * y + 16 * int(x) :][:16] for y, row in order for x in row
        )


def wide_images(gpu: NativeGpu) -> None:
    """The walk stays in its row of the image, goes on to the next image, and ends with the halo."""
    tensor = Tensor(
        (64, 5, 3, 4), (64, 6), "u8", corners=((-1,), (-1,)), swizzle=2, padding=0, wide="w"
    )
    memory, shared, _ = copy(gpu, tensor, load("im2col::w", (0, 2, 1, 0), 8 * 64, ", {2, 0}"))
    pixels = [(0, 2), (0, 3), *((1, w) for w in range(-1, 4)), (2, -1)]
    for i, (n, w) in enumerate(pixels):
        wanted = memory[((3 * n + 1) * 5 + w) * 64 :][:16] if w >= 0 else bytes(16)
        assert shared[64 * i + i // 2 % 4 * 16 :][:16] == wanted


def pair_of_blocks(gpu: NativeGpu) -> None:
    """Each block loads its own row, and the first one's mbarrier counts both."""
    body = f"""mapa.shared::cluster.u32 %word0, %shared, 0;
        @%p0 cp.async.bulk.tensor.2d.cta_group::2.shared::cluster.global.{ON_BARRIER}
            [%shared], [%extra, {{0, %block}}], {BARRIER.replace("%shared", "%word0")};
        setp.eq.u32 %p2, %index, 0;
        @%p2 mbarrier.arrive.expect_tx.shared.b64 _, {BARRIER}, 128;
        spin: @%p2 mbarrier.try_wait.parity.acquire.cluster.shared.b64 %p1, {BARRIER}, 0;
        not.pred %p1, %p1; and.pred %p1, %p1, %p2; @%p1 bra spin;
        bar.sync 0; {MEET}"""
    memory, shared, _ = copy(gpu, Tensor((64, 2), (64, 1), "u8", padding=0), body, 2)
    assert shared[:64] + shared[2048:2112] == memory[:128]


if __name__ == "__main__":
    globals()[sys.argv[1]](NativeGpu())
