"""What came after sm_90. Each GPU refuses the forms that it lacks, which is its answer to them."""

import random
from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from tests.conformance.batches import BLOCK, GRID, Batch
from tests.conformance.forms.blackwell import arithmetic
from tests.conformance.forms.form import Form, expand
from tests.support.gpu import Gpu

from . import tensors
from .copies import BARRIER, COMMIT_AND_WAIT, MEET, ON_BARRIER, shared_probe, wait
from .kernel import kernel, load_registers, store_registers, vector
from .matrix import metadata
from .probe import Probe
from .tensors import Tensor, coordinates, copy_probe
from .values import REGIMES, mixed

#: The bits of a byte that an element of mma has.
MASKS = {"e3m2": 0x3F, "e2m3": 0x3F, "e2m1": 0x3C}
THREADS = 32 * len(REGIMES)


def form_probe(form: Form) -> Probe:
    batch = Batch((form,))
    size = batch.offsets()[-1]
    return Probe(
        form.text, lambda gpu: gpu.transform(batch.ptx(), (GRID, BLOCK), batch.input(), size)
    )


def factors(element: str, is_packed: bool, size: int, rng: random.Random) -> bytes:
    if element not in MASKS:
        return mixed(element, size, rng)
    return bytes(byte if is_packed else byte & MASKS[element] for byte in rng.randbytes(size))


def product_probe(kind: str, a: str, b: str, is_sparse: bool, selectors: str = "") -> Probe:
    """`kind` ends with the type of scale, if it has one; then `selectors` pick the scales."""
    qualifiers, _, scale = kind.partition(" ")
    is_packed = "mxf4" in kind
    shape = f"m16n8k{32 << is_packed << is_sparse}"
    instruction = f"mma{'.sp::ordered_metadata' * is_sparse}.sync.aligned.{shape}.row.col"
    instruction += f".kind::{qualifiers}.f32.{a}.{b}.f32{scale}"

    def run(gpu: Gpu) -> bytes:
        rng, size = random.Random(instruction), THREADS * 16
        # Scales near 1, and now and then any.
        one = 0x38 if scale == ".ue4m3" else 127
        scales = [
            rng.randrange(2 * one + 16) if i % 64 == 0 else one + rng.randint(-9, 9)
            for i in range(size)
        ]
        parts = {
            "a": factors(a, is_packed, size, rng),
            "b": factors(b, is_packed, size, rng),
            "c": mixed("f32", size, rng),
            "e": metadata("tf32" if is_packed else a, size, rng),
            "s": bytes(min(each, 255) for each in scales),
        }
        body = "".join(load_registers(name, 4, i * size, 16) for i, name in enumerate(parts))
        operands = [vector("c", 4), vector("a", 4), vector("b", 2 << is_sparse), vector("c", 4)]
        operands += ["%e0", "0"] * is_sparse + ["%s0", selectors, "%s1", selectors] * bool(scale)
        body += f"{instruction} {', '.join(operands)};" + store_registers("c", 4)
        return gpu.transform(kernel(body), (1, THREADS), b"".join(parts.values()), size)

    return Probe(f"{instruction} {selectors}", run)


def product_probes() -> Iterator[Probe]:
    elements = ("e4m3", "e5m2", *MASKS)
    for is_sparse in (False, True):
        for a, b in product(elements, repeat=2):
            yield product_probe("f8f6f4", a, b, is_sparse)
        for a, b in zip(elements, reversed(elements), strict=True):
            yield product_probe(
                "mxf8f6f4.block_scale.scale_vec::1X .ue8m0", a, b, is_sparse, "{3, 1}"
            )
        for kind, selectors in (
            ("mxf4.block_scale .ue8m0", "{0, 0}"),
            ("mxf4nvf4.block_scale.scale_vec::2X .ue8m0", "{2, 1}"),
            ("mxf4nvf4.block_scale.scale_vec::4X .ue4m3", "{0, 1}"),
        ):
            yield product_probe(kind, "e2m1", "e2m1", is_sparse, selectors)


def shared_memory_probes() -> Iterator[Probe]:
    line = "mad.lo.u32 %word3, %thread, 48, %shared;"
    words = vector("word", 4, 4)
    keep = f"bar.sync 0; st.shared.v4.b32 [%word3], {words};"
    packed = "b8x16.<b6x16_p32|b4x16_p64>"
    for pattern in (
        f"m8n16.x4.shared.{packed}",
        f"m16n16.x2.trans.shared.{packed}",
        "m16n16.x2.trans.shared.b8",
    ):
        for form in expand(f"ldmatrix.sync.aligned.{pattern}"):
            yield shared_probe(form, f"{line} {form} {words}, [%word3]; {keep}")
    form = "stmatrix.sync.aligned.m16n8.x4.trans.shared.b8"
    yield shared_probe(
        form, f"{line} ld.shared.v4.b32 {words}, [%word3]; bar.sync 0; {form} [%word3], {words};"
    )
    yield shared_probe("st.bulk", "@%p0 st.bulk.weak.shared::cta [%shared+24], 1000, 0;")
    yield shared_probe(
        "ld.v8",
        f"""{line} mad.wide.u32 %wide0, %thread, 32, %extra;
        ld.global.v8.b32 {vector("word", 8, 4)}, [%wide0];
        st.shared.v4.b32 [%word3], {words};
        st.shared.v4.b32 [%word3+16], {vector("word", 4, 8)};""",
    )
    yield shared_probe(
        "cp_mask",
        f"""mov.b16 %half0, 0x5c31;
        @%p0 cp.async.bulk.global.shared::cta.bulk_group.cp_mask [%extra], [%shared], 512, %half0;
        {COMMIT_AND_WAIT} fence.proxy.async; {MEET}
        {line} mad.wide.u32 %wide0, %thread, 16, %extra;
        ld.global.v4.b32 {words}, [%wide0]; {keep}""",
    )


def tensor_probes() -> Iterator[Probe]:
    rows = coordinates((56, 7, 2, 25, 3))
    load = f"@%p0 cp.async.bulk.tensor.2d.shared::cta.global.tile::gather4.{ON_BARRIER}"
    store = "@%p0 cp.async.bulk.tensor.2d.global.shared::cta.tile::scatter4.bulk_group"
    for swizzle in (0, 2):
        tensor = Tensor(box=(32, 1), swizzle=swizzle)
        yield copy_probe(
            f"gather4 {tensor}", tensor, f"{load} [%shared], {rows}, {BARRIER}; {wait(256)}"
        )
        yield copy_probe(
            f"scatter4 {tensor}", tensor, f"{store} {rows}, [%shared]; {COMMIT_AND_WAIT}"
        )
    for swizzle in (4, 5, 6):
        yield tensors.load(Tensor(box=(64, 18), swizzle=swizzle), (0, 4))
    for name, swizzle in product(("u4", "u4.padded", "u6.padded"), (0, 3)):
        tensor = Tensor((256, 20), (128, 6), name, swizzle=swizzle)
        yield tensors.load(tensor, (128, 16))
        if name != "u4.padded":
            yield tensors.store(tensor, (128, 16))
    image = Tensor((32, 9, 7, 3), (32, 40), corners=((-1,), (-1,)), swizzle=2)
    for wide, pixels in (("w", 40 + 2), ("w::128", 128 + 4 * 2)):
        if wide == "w::128":
            image = replace(image, extents=(32, 40, 2, 4))
        load = f"@%p0 cp.async.bulk.tensor.4d.shared::cta.global.im2col::{wide}.{ON_BARRIER}"
        body = f"{load} [%shared], {coordinates((0, 3, 1, 0))}, {BARRIER}, {{2, 1}};"
        yield copy_probe(f"im2col::{wide}", replace(image, wide=wide), body + wait(64 * pixels))


def probes() -> Iterator[Probe]:
    yield from map(form_probe, arithmetic())
    yield from product_probes()
    yield from shared_memory_probes()
    yield from tensor_probes()
