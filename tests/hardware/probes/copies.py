"""mbarrier, cp.async, the bulk copies, st.async and red.async."""

import random
from collections.abc import Iterator
from itertools import product

from tests.support.gpu import Gpu

from .kernel import SHARED_BYTES, dump_shared, fill_shared, kernel
from .probe import Probe
from .values import mixed

SIZE = 4096
BARRIER = f"[%shared+{SHARED_BYTES}]"
ON_BARRIER = "mbarrier::complete_tx::bytes"
MEET = "barrier.cluster.arrive.aligned; barrier.cluster.wait.aligned;\n"
COMMIT_AND_WAIT = "cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;\n"


def start_barrier(arrivals: int = 1) -> str:
    """Also sets %p0 in thread 0 alone."""
    return f"""setp.eq.u32 %p0, %thread, 0;
        @%p0 mbarrier.init.shared.b64 {BARRIER}, {arrivals};
        fence.mbarrier_init.release.cluster; fence.proxy.async;
        {MEET}"""


def wait(expected_bytes: int | None = None) -> str:
    """Gives up in the end, so that a wrong count cannot hang a GPU."""
    arrive = f"@%p0 mbarrier.arrive.expect_tx.shared.b64 _, {BARRIER}, {expected_bytes};"
    return f"""{"" if expected_bytes is None else arrive}
        mov.u32 %word15, 0;
    poll:
        mbarrier.test_wait.parity.acquire.cluster.shared.b64 %p1, {BARRIER}, 0;
        add.u32 %word15, %word15, 1;
        setp.gt.or.u32 %p1, %word15, 20000, %p1;
        @!%p1 bra poll;
        {MEET}"""


def shared_probe(
    name: str, body: str, blocks: int = 1, arrivals: int = 1, element: str = "b8"
) -> Probe:
    """One warp in each block of a cluster; the result is their shared memory.

    %extra is further input. %word1 and %word2 are the next block's buffer and barrier.
    """

    def run(gpu: Gpu) -> bytes:
        rng = random.Random(name)
        neighbour = f"""add.u32 %word1, %block, 1; rem.u32 %word1, %word1, {blocks};
            mapa.shared::cluster.u32 %word1, %shared, %word1;
                add.u32 %word2, %word1, {SHARED_BYTES};\n"""
        text = fill_shared(SIZE) + start_barrier(arrivals) + neighbour + body + dump_shared(SIZE)
        data = b"".join(mixed(element, SIZE // 2, rng) for _ in range(2 * blocks))
        return gpu.transform(
            kernel(text, blocks), (blocks, 32), data, SIZE * blocks, gpu.upload(rng.randbytes(SIZE))
        )

    return Probe(name, run)


def global_probe(name: str, body: str, element: str = "b8") -> Probe:
    """The result is global memory, which had values of its own before."""

    def run(gpu: Gpu) -> bytes:
        rng = random.Random(name)
        results = gpu.upload(mixed(element, SIZE, rng))
        text = fill_shared(SIZE) + f"setp.ne.u32 %p0, %thread, 0; @%p0 ret;\n{body}"
        gpu.launch(kernel(text), 1, 32, gpu.upload(mixed(element, SIZE, rng)), results, 0)
        return gpu.download(results, SIZE)

    return Probe(name, run)


def barrier_script(name: str, arrivals: int, steps: str) -> Probe:
    """Thread 0 runs the steps. After each it notes both parities, and what the token says."""
    body = "@!%p0 bra done;\n"
    for number, step in enumerate(steps.split(";")):
        note = f"%shared+{32 * number}"
        body += "mbarrier." + step.strip().replace(" ", ".b64 ", 1).replace("@", BARRIER) + ";\n"
        tests = [f"test_wait.parity.shared.b64 %p1, {BARRIER}, {parity}" for parity in (0, 1)]
        if "%wide0" in step:
            tests += [
                f"test_wait.shared.b64 %p1, {BARRIER}, %wide0",
                f"try_wait.shared.b64 %p1, {BARRIER}, %wide0, 10",
            ]
        for index, test in enumerate(tests):
            body += (
                f"mbarrier.{test}; selp.u32 %word0, 1, 0, %p1; "
                f"st.shared.u32 [{note}+{4 * index}], %word0;\n"
            )
        if "noComplete" in step:
            body += (
                f"mbarrier.pending_count.b64 %word0, %wide0; st.shared.u32 [{note}+16], %word0;\n"
            )

    return shared_probe(f"mbarrier {name}", body + "done:\n", arrivals=arrivals)


def barrier_probes() -> Iterator[Probe]:
    arrive = "arrive.shared %wide0, @"
    yield barrier_script("phases", 2, ";".join([arrive] * 7))
    yield barrier_script(
        "counts", 9, f"{arrive}, 4; arrive.noComplete.shared %wide0, @, 3; {arrive}, 2; {arrive}, 9"
    )
    yield barrier_script(
        "largest count", 2**20 - 1, f"arrive.noComplete.shared %wide0, @, 5; {arrive}, {2**20 - 6}"
    )
    drops = "arrive_drop.shared %wide0, @; arrive_drop.noComplete.shared %wide0, @, 2"
    yield barrier_script("drops", 5, f"{drops}; {arrive}, 2; {arrive}; {arrive}")
    expect, complete = "expect_tx.shared @", "complete_tx.shared @"
    yield barrier_script(
        "transactions", 1, f"{expect}, 100; {arrive}; {complete}, 60; {complete}, 40"
    )
    yield barrier_script(
        "early transactions", 1, f"{complete}, 60; arrive.expect_tx.shared %wide0, @, 60"
    )
    yield barrier_script("late expectation", 1, f"{complete}, 60; {arrive}; {expect}, 60")
    yield barrier_script(
        "drop and expect",
        2,
        f"arrive_drop.expect_tx.shared %wide0, @, 8; {arrive}; {complete}, 8; {arrive}",
    )
    yield barrier_script("second life", 1, f"{arrive}; init.shared @, 2; {arrive}; {arrive}")
    yield barrier_script("too many arrivals", 2, f"{arrive}, 3")
    yield barrier_script("arrival while bytes are due", 1, f"{expect}, 8; {arrive}; {arrive}")
    yield barrier_script("noComplete completes", 2, "arrive.noComplete.shared %wide0, @, 2")
    remote = "mbarrier.arrive.release.cluster.shared::cluster.b64 _, [%word2];"
    yield shared_probe(
        "mbarrier remote arrivals", "st.shared::cluster.u32 [%word1], 7;" + remote + wait(), 2, 32
    )


def thread_copy_probes() -> Iterator[Probe]:
    addresses = """mad.lo.u32 %word3, %thread, 48, %shared;
        mad.wide.u32 %wide0, %thread, 32, %extra;
        and.b32 %word5, %thread, 1; setp.eq.u32 %p2, %word5, 0;\n"""
    for (cache, size), last in product(
        (("ca", 4), ("ca", 8), ("ca", 16), ("cg", 16)), ("", ", %word4", ", %p2", ", 0")
    ):
        copy = f"cp.async.{cache}.shared.global [%word3], [%wide0], {size}{last};"
        yield shared_probe(
            copy, f"{addresses} rem.u32 %word4, %thread, {size + 1}; {copy} cp.async.wait_all;"
        )
    piece = "cp.async.cg.shared::cta.global.L2::128B [%word3+{0}], [%wide0+{0}], 16;".format
    commit = "cp.async.commit_group;"
    read = (
        "ld.shared.u32 %word0, [%word3]; st.shared.u32 [%word3+32], %word0; cp.async.wait_group 0;"
    )
    yield shared_probe(
        "cp.async groups",
        (
            f"{addresses} {piece(0)} {commit} {piece(16)} {commit} @%p2 {commit} "
            f"cp.async.wait_group 1; {read}"
        ),
    )
    arrive = f"mbarrier.arrive.shared.b64 _, {BARRIER};"
    for suffix, rest in (("", arrive), (".noinc", "")):
        name = f"cp.async.mbarrier.arrive{suffix}.shared.b64"
        yield shared_probe(
            name, f"{addresses} {piece(0)} {name} {BARRIER}; {rest} {wait()}", arrivals=32
        )
    policy = "createpolicy.fractional.L2::evict_last.b64 %wide1, 1.0;"
    hinted = "cp.async.ca.shared.global.L2::cache_hint"
    both = f"{hinted} [%word3], [%wide0], 8, %wide1; {hinted} [%word3+8], [%wide0], 8, 3, %wide1;"
    yield shared_probe("cp.async hint", f"{addresses} {policy} {both} cp.async.wait_all;")
    yield shared_probe("cp.async misaligned", f"{addresses} {piece(4)} cp.async.wait_all;")


def reductions(types: str) -> Iterator[tuple[str, str]]:
    for element in types.split():
        operations = {
            "b32": "and or xor",
            "b64": "and or xor",
            "u32": "add min max inc dec",
            "f32": "add",
            "f64": "add",
        }
        default = (
            "add.noftz min max"
            if "f" in element
            else "min max"
            if element == "s64"
            else "add min max"
        )
        yield from ((operation, element) for operation in operations.get(element, default).split())


def bulk_probes() -> Iterator[Probe]:
    for space in ("cta", "cluster"):
        name = f"cp.async.bulk.shared::{space}.global.{ON_BARRIER}"
        yield shared_probe(
            name, f"@%p0 {name} [%shared+48], [%extra+16], 2064, {BARRIER};" + wait(2064)
        )
    load = f"cp.async.bulk.shared::cluster.global.{ON_BARRIER}"
    rows = "mad.lo.u32 %word3, %thread, 80, %shared; mad.wide.u32 %wide0, %thread, 48, %extra;"
    prefetch = "cp.async.bulk.prefetch.L2.global [%wide0], 32;"
    yield shared_probe(
        "bulk copy by every lane",
        f"{rows} {prefetch} {load} [%word3], [%wide0], 32, {BARRIER};" + wait(1024),
    )
    yield shared_probe(
        "bulk copy misaligned", f"@%p0 {load} [%shared+8], [%extra], 32, {BARRIER};" + wait(32)
    )
    ragged = f"add.u32 %word3, %thread, 24; @%p0 {load} [%shared], [%extra], %word3, {BARRIER};"
    yield shared_probe("bulk copy of 24 bytes", ragged + wait(24))
    first = "setp.eq.u32 %p2, %index, 0; mov.b16 %half0, 15;"
    yield shared_probe(
        "bulk multicast",
        f"{first} @%p2 {load}.multicast::cluster [%shared+32], [%extra], 512, {BARRIER}, %half0;"
        + wait(512),
        4,
    )
    across = f"shared::cluster.shared::cta.{ON_BARRIER}"
    operands = f"[%word1], [%shared+{SIZE // 2}], {SIZE // 2}, [%word2];" + wait(SIZE // 2)
    yield shared_probe(f"cp.async.bulk.{across}", f"@%p0 cp.async.bulk.{across} {operands}", 2)
    for operation, element in [*reductions("b32 u32 s32"), ("add", "u64")]:
        name = f"cp.reduce.async.bulk.{across}.{operation}.{element}"
        yield shared_probe(name, f"@%p0 {name} {operands}", 2, element=element)
        name = f"red.async.relaxed.cluster.shared::cluster.{ON_BARRIER}.{operation}.{element}"
        value, size = ("%extra", 8) if element == "u64" else ("%index", 4)
        body = (
            "mov.u64 %extra, -3; mad.lo.u32 %word3, %thread, 64, %word1; "
            f"{name} [%word3], {value}, [%word2];"
        )
        yield shared_probe(name, body + wait(32 * size), 2, element=element)
    for form, value, size in (
        ("b32", "%index", 4),
        ("v2.f32", "{%index, %block}", 8),
        ("v4.u32", "{%index, %block, %thread, 9}", 16),
        ("s64", "%wide0", 8),
        ("v2.b64", "{%wide0, %wide0}", 16),
    ):
        name = f"st.async.weak.shared::cluster.{ON_BARRIER}.{form}"
        body = (
            "mul.wide.s32 %wide0, %index, -77; mad.lo.u32 %word3, %thread, 32, %word1; "
            f"{name} [%word3], {value}, [%word2];"
        )
        yield shared_probe(name, body + wait(32 * size), 2)
    store = "cp.async.bulk.global.shared::cta.bulk_group"
    yield global_probe(store, f"{store} [%out+32], [%shared+16], 3088; {COMMIT_AND_WAIT}")
    reuse = (
        "cp.async.bulk.commit_group; cp.async.bulk.wait_group.read 0; st.shared.u32 [%shared], 0;"
    )
    yield global_probe("bulk store, then reuse", f"{store} [%out], [%shared], 64; {reuse}")
    for operation, element in reductions("b32 b64 u32 s32 u64 s64 f16 bf16 f32 f64"):
        name = f"cp.reduce.async.bulk.global.shared::cta.bulk_group.{operation}.{element}"
        yield global_probe(name, f"{name} [%out], [%shared], {SIZE}; {COMMIT_AND_WAIT}", element)


def probes() -> Iterator[Probe]:
    yield from barrier_probes()
    yield from thread_copy_probes()
    yield from bulk_probes()
