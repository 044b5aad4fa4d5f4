"""tcgen05 against host references, and when its work takes effect."""

import random
import struct
import sys

import pytest

from tests.hardware.probes import tensor_memory
from tests.hardware.probes.tensor_memory_frame import Block, Experiment, descriptor
from tests.hardware.probes.tensor_memory_products import FP8, TF32, Product
from tests.support.tools import ROOT

PROBES = [sys.executable, "-m", "tests.hardware.probes.tensor_memory"]
BARRIER = "[%shared+32768]"
COPY = descriptor("%wide0", 0, 1 << 46) + "@%p2 tcgen05.cp.cta_group::1.128x128b [%tensor], %wide0;"
COMMIT = f"@%p2 tcgen05.commit.cta_group::1.mbarrier::arrive::one.shared::cluster.b64 {BARRIER};"
WAIT = f"spin: mbarrier.try_wait.parity.shared.b64 %p1, {BARRIER}, 0; @!%p1 bra spin;"
STORE = "mov.b32 %word3, 77; tcgen05.st.sync.aligned.32x32b.x1.b32 [%own], {%word3};"


@pytest.mark.parametrize(
    ("arch", "recipes"), [("sm_100", tensor_memory.SM100), ("sm_103", tensor_memory.SM103)]
)
def test_every_probe_matches_its_reference_and_is_clean(warpstep, arch, recipes):
    options = ("--arch", arch, "--checks=+strict,-leak")
    result = warpstep("check", *options, "--", *PROBES, cwd=ROOT, timeout=600)
    assert (result.stdout, result.returncode) == (f"{len(recipes)} probes\n", 0), result.stderr


@pytest.fixture
def launch(warpstep, tmp_path):
    """Gives the process, and the first word of the output."""

    def run(experiment, *options):
        names = ("probe.ptx", "in.bin", "out.bin")
        source, shared, out = (tmp_path / name for name in names)
        source.write_text(experiment.ptx())
        shared.write_bytes(b"".join(block.shared for block in experiment.before))
        size = 1 << 19
        shape = ("--grid", len(experiment.before), "--block", 128)
        arguments = (
            "--arg",
            f"in:{shared}",
            "--arg",
            f"out:{size}:{out}",
            "--arg",
            f"zeros:{size}",
        )
        result = warpstep("run", *options, source, *shape, *arguments)
        return result, None if result.returncode else struct.unpack_from("I", out.read_bytes())[0]

    return run


def showing_first_word(body):
    """Tensor memory starts as zeros, and shared memory with 77. It ends at the first load."""
    block = Block(bytearray(struct.pack("I", 77) * 8192), [[0] * 32])
    look = """tcgen05.ld.sync.aligned.32x32b.x1.b32 {%word0}, [%own];
        @%p2 st.global.b32 [%out], %word0; bar.sync 0;
        @%p3 tcgen05.dealloc.cta_group::1.sync.aligned.b32 %tensor, 32; ret;"""
    return Experiment([block], f"setp.eq.u32 %p2, %thread, 0; {body} {look}")


@pytest.mark.parametrize(
    ("body", "seen"),
    [
        (COPY, 0),
        (COPY + COMMIT + "bar.sync 0;", 0),
        (COMMIT + COPY + WAIT, 0),
        (COPY + COMMIT + WAIT, 77),
        (STORE + "tcgen05.wait::ld.sync.aligned;", 0),
        (STORE + "tcgen05.wait::st.sync.aligned;", 77),
    ],
)
def test_work_takes_effect_only_when_it_is_waited_for(launch, body, seen):
    assert launch(showing_first_word(body))[1] == seen


def test_seeds_finish_a_copy_early_or_late(launch):
    experiment = showing_first_word(COPY + COMMIT + COPY.replace("%tensor", "%tensor+4") * 4)
    assert {launch(experiment, "--seed", seed)[1] for seed in range(1, 13)} == {0, 77}


def with_product(product, old="", new=""):
    experiment = Product(m=64).set_up(random.Random(0))
    start = experiment.body.index("mov.b32 %word3")
    end = experiment.body.index("mov.b16")
    statement = product.statement([]).replace(old, new)
    experiment.body = experiment.body[:start] + statement + experiment.body[end:]
    return experiment


@pytest.mark.parametrize(
    ("product", "old", "new", "explanation"),
    [
        (Product(n=0), "", "", "has N = 0"),
        (Product(ws=True), "", "", "where .ws takes 64"),
        (Product("tf32", FP8), "", "", "gives A a type that .kind::tf32 does not have"),
        (Product(first_lane=16), "", "", "D starts at lane 16"),
        (Product(), "[%tensor+0]", "[%tensor+500]", "columns 500 to 515"),
        (Product("tf32", TF32, transposes=(True, True)), "", "", "32-byte atoms"),
        (Product("mxf4", block=32, k96=True), "", "", "K = 96"),
        (Product(m=256, members=2), "", "", "has no peer"),
        (Product(), "setp", "or.b64 %wide1, %wide1, 0x3fff; setp", "past the block's shared"),
    ],
)
def test_what_no_gpu_takes_is_explained(launch, product, old, new, explanation):
    result, _ = launch(with_product(product, old, new))
    assert result.returncode != 0
    assert explanation in result.stderr


def test_a_leak_fails_the_launch_as_on_a_gpu(warpstep):
    script = """import sys
from tests.support.gpu import Gpu
Gpu().transform(sys.stdin.read(), (1, 128), bytes(32768), 16384, Gpu().upload(bytes(16384)))"""
    ptx = Experiment([Block(bytearray(), [[0] * 32])], "ret;").ptx()
    command = (sys.executable, "-c", script)
    result = warpstep("run", "--arch", "sm_100", "--", *command, cwd=ROOT, stdin=ptx)
    assert "CUDA error 721" in result.stderr
    assert "without tcgen05.dealloc of the 32 columns" in result.stderr
