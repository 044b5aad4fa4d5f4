"""The frame of the tcgen05 probes, and the layouts that their host references place data by.

A layout is written as in CuTe and the PTX manual: sizes with strides, the fastest first.
"""

import random
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tests.support.gpu import Gpu

from .kernel import SHARED_BYTES, fill_shared, kernel

LANES = 128
REST = 1 << 20
SWIZZLE_CODES = {"none": 0, "128/32": 1, "128": 2, "64": 4, "32": 6}
Layout = Sequence[tuple[int, int]]
Words = list[list[int]]


def offset(index: int, layout: Layout) -> int:
    total = 0
    for size, stride in layout:
        index, coordinate = divmod(index, size)
        total += coordinate * stride
    return total


def packed(codes: Sequence[int], bits: int) -> bytes:
    number = sum(code << bits * index for index, code in enumerate(codes))
    return number.to_bytes(len(codes) * bits // 8, "little")


@dataclass
class Block:
    """What one block's memories hold."""

    shared: bytearray
    words: Words

    @staticmethod
    def noise(rng: random.Random, columns: int) -> "Block":
        words = [
            list(struct.unpack(f"{columns}I", rng.randbytes(4 * columns))) for _ in range(LANES)
        ]
        return Block(bytearray(rng.randbytes(SHARED_BYTES)), words)

    def set_bits(self, lane: int, column: int, first: int, count: int, value: int) -> None:
        """`first` counts on into later columns."""
        column, first = column + first // 32, first % 32
        kept = self.words[lane][column] & ~((1 << count) - 1 << first)
        self.words[lane][column] = kept | value << first

    def set_bytes(self, lane: int, column: int, data: bytes) -> None:
        self.words[lane][column : column + len(data) // 4] = struct.unpack(
            f"{len(data) // 4}I", data
        )

    def place_lines(self, start: int, rows: Sequence[bytes], swizzle: str, mn_major: bool) -> int:
        """Puts rows of 16-byte lines in a canonical layout, and returns its descriptor's fields.

        The rows of an MN-major matrix are its values of k.
        """
        width = 16 if swizzle == "none" else int(swizzle.partition("/")[0])
        height = 4 if swizzle == "128/32" else 8
        down, across = height * width, -(-len(rows) // height) * height * width
        for row, data in enumerate(rows):
            for byte in range(0, len(data), 16):
                at = offset(row, [(height, width), (REST, down)])
                at += offset(byte, [(width, 1), (REST, across)])
                at ^= at >> 2 & 0x60 if height == 4 else at >> 3 & width - 16
                self.shared[start + at : start + at + 16] = data[byte : byte + 16]
        stride, leading = (across, down) if mn_major and swizzle == "none" else (down, across)
        return leading >> 4 << 16 | stride >> 4 << 32 | 1 << 46 | SWIZZLE_CODES[swizzle] << 61


def descriptor(register: str, start: int, fields: int) -> str:
    return f"""add.u32 %word0, %shared, {start}; bfe.u32 %word0, %word0, 4, 14;
        cvt.u64.u32 {register}, %word0; or.b64 {register}, {register}, {fields:#x};\n"""


def by_one_thread(body: str, members: int) -> str:
    """Has the first block's first thread issue `body`, and every thread wait for its end."""
    barrier = f"[%shared+{SHARED_BYTES}]"
    commit = f"tcgen05.commit.cta_group::{members}.mbarrier::arrive::one.shared::cluster"
    commit += f".b64 {barrier}" if members == 1 else f".multicast::cluster.b64 {barrier}, %half0"
    return f"""setp.ne.u32 %p1, %index, 0; @%p1 bra issued;
        {body}
        mov.b16 %half0, 3; {commit};
    issued:
        mbarrier.try_wait.parity.acquire.cluster.shared.b64 %p1, {barrier}, 0; @!%p1 bra issued;
    """


@dataclass
class Experiment:
    """Fills both memories, runs `body`, and gives back tensor memory. %tensor is its address, and
    %own that of the warp's lanes.
    """

    before: list[Block]
    body: str = ""
    after: list[Words] = field(default_factory=list)

    def expect_changes(self) -> list[Block]:
        """Returns blocks whose words the reference is to change."""
        self.after = [[lane.copy() for lane in block.words] for block in self.before]
        return [Block(bytearray(), words) for words in self.after]

    def expected(self) -> bytes:
        return b"".join(map(image, self.after))

    def ptx(self, capability: int = 100) -> str:
        members, columns = len(self.before), len(self.before[0].words[0])
        group = f"cta_group::{members}.sync.aligned"
        meet = "bar.sync 0;" if members == 1 else "barrier.cluster.arrive; barrier.cluster.wait;"
        meet = f"tcgen05.fence::before_thread_sync; {meet} tcgen05.fence::after_thread_sync;\n"

        def each_column(pointer: str, move: str) -> str:
            return f"""{{ mad.wide.u32 %address, %index, {4 * columns}, {pointer};
                mov.u32 %word1, %own; add.u32 %word2, %own, {columns};
            next:
                {move}
                add.u64 %address, %address, 4; add.u32 %word1, %word1, 1;
                setp.lt.u32 %p1, %word1, %word2; @%p1 bra next; }}\n"""

        fill = "ld.global.b32 %word0, [%address]; "
        fill += "tcgen05.st.sync.aligned.32x32b.x1.b32 [%word1], {%word0};"
        dump = "tcgen05.ld.sync.aligned.32x32b.x1.b32 {%word0}, [%word1]; "
        dump += "st.global.b32 [%address], %word0;"
        text = f""".reg .b32 %tensor, %own;
            setp.lt.u32 %p3, %thread, 32; setp.eq.u32 %p1, %thread, 0;
            @%p3 tcgen05.alloc.{group}.shared::cta.b32 [%shared+{SHARED_BYTES + 8}], {columns};
            @%p1 mbarrier.init.shared.b64 [%shared+{SHARED_BYTES}], 1;
            {fill_shared(SHARED_BYTES)}
            ld.shared.b32 %tensor, [%shared+{SHARED_BYTES + 8}];
            and.b32 %own, %thread, 96; mad.lo.u32 %own, %own, 65536, %tensor;
            {each_column("%extra", fill)} tcgen05.wait::st.sync.aligned; {meet}
            {self.body} {meet}
            {each_column("%out", dump)} tcgen05.wait::ld.sync.aligned; {meet}
            @%p3 tcgen05.dealloc.{group}.b32 %tensor, {columns};"""
        heading = f"{9.0 if capability == 110 else 8.8}\n.target sm_{capability}a"
        return kernel(text, members).replace("8.7\n.target sm_90a", heading)

    def run(self, gpu: Gpu) -> bytes:
        shared = b"".join(block.shared for block in self.before)
        words = b"".join(image(block.words) for block in self.before)
        shape = (len(self.before), LANES)
        return gpu.transform(
            self.ptx(gpu.capability()), shape, shared, len(words), gpu.upload(words)
        )


def image(words: Words) -> bytes:
    return b"".join(struct.pack(f"{len(lane)}I", *lane) for lane in words)


# A name, and what sets the experiment up from a source of random numbers.
Recipe = tuple[str, Callable[[random.Random], Experiment]]
