"""wgmma."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product

from tests.support.gpu import Gpu

from .kernel import SHARED_BYTES, fill_shared, kernel, load_registers, store_registers, vector
from .matrix import BYTE_PAIRS, FP8_PAIRS, SATURATIONS, fragment, metadata
from .probe import Probe
from .values import FLOATS, REGIMES, bits_of, mixed, values

THREADS = 128
SWIZZLE_CODES = {0: 0, 128: 1, 64: 2, 32: 3}


@cache
def shared_images(a: str, b: str) -> bytes:
    """For each regime, a buffer that has A's elements in one half and B's in the other."""
    rng = random.Random(a + b)
    return b"".join(values(t, regime, SHARED_BYTES // 2, rng) for regime in REGIMES for t in (a, b))


@dataclass(frozen=True)
class Product:
    types: tuple[str, str, str]
    n: int = 16
    suffix: str = ""
    a_in_registers: bool = False
    selector: int | None = None
    accumulates: bool = True
    scales: tuple[int, int] = (1, 1)
    transposes: tuple[int, ...] = (0, 0)
    swizzle: int = 0
    start: int = 0
    base_offset: int = 0

    def instruction(self) -> str:
        sparse = self.selector is not None
        k = (512 if sparse else 256) // bits_of(self.types[1])
        form = f"m64n{self.n}k{k}.{'.'.join(self.types)}{self.suffix}"
        return f"wgmma.mma_async{'.sp' * sparse}.sync.aligned.{form}"

    def descriptor(self, register: str, offset: int) -> str:
        leading, stride = (
            (1024, 2048) if any(self.transposes) else (256, 512 if self.n > 64 else 1024)
        )
        fields = (
            leading >> 4 << 16
            | stride >> 4 << 32
            | self.base_offset << 49
            | SWIZZLE_CODES[self.swizzle] << 62
        )
        return f"""add.u32 %word0, %shared, {offset + self.start}; bfe.u32 %word0, %word0, 4, 14;
            cvt.u64.u32 {register}, %word0; or.b64 {register}, {register}, {fields:#x};\n"""

    def operands(self, sums: int) -> str:
        operands = [
            vector("d", sums),
            vector("a", 4) if self.a_in_registers else "%wide0",
            "%wide1",
        ]
        operands += [] if self.selector is None else ["%e0", str(self.selector)]
        operands += ["%p0"]
        if self.types[1] in FLOATS:
            operands += map(str, self.scales)
        if bits_of(self.types[1]) == 16:
            operands += map(str, self.transposes[self.a_in_registers :])
        return ", ".join(operands)

    def name(self) -> str:
        plain = Product(self.types, self.n, self.suffix)
        settings = [
            f"{key}={value}" for key, value in vars(self).items() if value != vars(plain)[key]
        ]
        return " ".join([self.instruction(), *settings])

    def run(self, gpu: Gpu) -> bytes:
        rng = random.Random(self.name())
        d, a, b = self.types
        sums, threads = fragment(d, 16 * self.n)[1], THREADS * len(REGIMES)
        data, body = shared_images(a, b), fill_shared(SHARED_BYTES)
        for letter, element, count in (("d", d, sums), ("a", a, 4)):
            body += load_registers(letter, count, len(data), 4 * count)
            data += mixed(element, threads * 4 * count, rng)
        body += load_registers("e", 1, len(data), 4)
        data += metadata(a, threads * 4, rng)
        body += self.descriptor("%wide0", 0) + self.descriptor("%wide1", SHARED_BYTES // 2)
        body += f"""setp.ne.u64 %p0, %extra, 0;
            wgmma.fence.sync.aligned;
            {self.instruction()} {self.operands(sums)};
            wgmma.commit_group.sync.aligned;
            wgmma.wait_group.sync.aligned 0;"""
        body += store_registers("d", sums)
        return gpu.transform(
            kernel(body), (len(REGIMES), THREADS), data, threads * 4 * sums, self.accumulates
        )


def products() -> Iterator[Product]:
    half, single = ("f32", "f16", "f16"), ("f32", "tf32", "tf32")
    floats = [("f16", "f16", "f16"), half, ("f32", "bf16", "bf16"), single]
    floats += [(d, a, b) for d in ("f16", "f32") for a, b in FP8_PAIRS]
    forms = [(types, "") for types in floats]
    forms += [(("s32", a, b), suffix) for (a, b), suffix in product(BYTE_PAIRS, SATURATIONS)]
    for (types, suffix), in_registers in product(forms, (False, True)):
        for selector in (None, 0, 1) if bits_of(types[1]) > 8 else (None, 0):
            yield Product(types, 16, suffix, in_registers, selector)
    for in_registers in (False, True):
        yield Product(("s32", "b1", "b1"), 16, ".and.popc", in_registers)
    for types in floats:
        yield Product(types, 8, accumulates=False)
        yield Product(types, 8, scales=(-1, 1))
    yield Product(half, 8, scales=(1, -1))
    yield Product(half, 8, a_in_registers=True, scales=(-1, -1))
    yield Product(("s32", "s8", "s8"), 48, accumulates=False)
    yield Product(half, 256)
    for swizzle in SWIZZLE_CODES:
        for transposes in product((0, 1), repeat=2):
            yield Product(
                half,
                72 if transposes[1] and swizzle > 32 else 40,
                transposes=transposes,
                swizzle=swizzle,
            )
        yield Product(half, 24, selector=0, transposes=(1, 1), swizzle=swizzle)
        yield Product(half, 24, selector=0, swizzle=swizzle)
        yield Product(half, 24, a_in_registers=True, transposes=(0, 1), swizzle=swizzle)
        yield Product(single, 24, swizzle=swizzle, start=32)
        yield Product(half, 8, swizzle=swizzle, start=384)
        yield Product(half, 8, swizzle=swizzle, start=384, base_offset=3)


def probes() -> Iterator[Probe]:
    return (Probe(each.name(), each.run) for each in products())
