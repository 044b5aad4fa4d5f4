"""The products, copies and launch control of sm_100 and sm_120, which no GPU has measured."""

import json
import sys
from pathlib import Path

import pytest

from tests.hardware.probes.kernel import kernel
from tests.support.tools import ROOT

STEALING = (Path(__file__).parent / "programs/work_stealing.cu", "-lineinfo", "-std=c++17")
B200 = "-gencode=arch=compute_100a,code=compute_100a"
MOVES = "matrix_moves bulk_store four_rows packed_types wide_atoms wide_images pair_of_blocks"


@pytest.mark.parametrize(
    ("arch", "name"), [("sm_120", "products"), *(("sm_100", name) for name in MOVES.split())]
)
def test_follows_the_manual_and_is_clean(warpstep, arch, name):
    command = [sys.executable, "-m", "tests.hardware.by_the_manual", name]
    done = warpstep("check", "--arch", arch, "--checks=-leak", "--", *command, cwd=ROOT)
    assert done.returncode == 0, done.stderr


START = """.reg .b32 %r<4>, %zero; .reg .b64 %x; .reg .b8 %byte; mov.b32 %zero, 0;
    setp.eq.u32 %p0, %thread, 0; mad.lo.u32 %word0, %thread, 16, %shared;"""
LOAD = "ld.shared.v4.b32 {%r0, %r1, %r2, %r3}, [%word0];"
USE = "setp.eq.u32 %p1, %r3, 7; @%p1 st.global.u32 [%out], 1;"
CLEAR = "@%p0 st.bulk.weak.shared::cta [%shared], {}, 0;"
PAIR = "mov.b64 %x, {%zero, %r0}; add.rn.f32x2 %x, %x, %x;"
PACKED = """st.shared.v2.b32 [%word0], {{%zero, %zero}}; bar.sync 0;
    ldmatrix.sync.aligned.m8n16.x1.shared.b8x16.{} {{%r3}}, [%word0];"""
EIGHT = "st.global.v8.b32 [%out+{}], {{%thread, _, _, _, _, _, _, %zero}};"
SCALED = """mma.sync.aligned.m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0
    {{%r0, %r1, %r2, %r3}}, {0}, {{%zero, %zero}}, {0}, {1}, {{0, 0}}, %zero, {{0, 0}};"""
ZEROS = "{%zero, %zero, %zero, %zero}"
UNFENCED = """@%p0 mbarrier.init.shared.b64 [%shared], 32;
    barrier.cluster.arrive.relaxed; barrier.cluster.wait;
    mbarrier.arrive.shared.b64 _, [%shared];"""


@pytest.mark.parametrize(
    ("body", "checks", "kind"),
    [
        (CLEAR.format(512) + "bar.sync 0;" + LOAD + USE, "", None),
        (CLEAR.format(512) + LOAD + USE, "", "race"),
        (CLEAR.format(504) + "bar.sync 0;" + LOAD + USE, "", "uninitialized"),
        (CLEAR.format(1 << 24), "", "out-of-bounds"),
        (CLEAR.format("%x").replace("@", "mov.b64 %x, 12; @"), "", "misaligned"),
        ("@%p0 " + EIGHT.format(0), "", None),
        (EIGHT.format(0), "", "race"),
        (EIGHT.format(16), "", "misaligned"),
        (EIGHT.format(64), "", "out-of-bounds"),
        (LOAD + PAIR + "mov.b64 {%r3, _}, %x;" + USE, "", None),
        (LOAD + PAIR + "mov.b64 {_, %r3}, %x;" + USE, "", "uninitialized"),
        (
            "mov.b32 %r0, 0x7f800000;"
            + PAIR
            + "sub.f32x2 %x, %x, %x; @%p0 st.global.b64 [%out], %x;",
            "+nan",
            "nan",
        ),
        (PACKED.format("b4x16_p64") + USE, "", None),
        (PACKED.format("b6x16_p32") + USE, "", "uninitialized"),
        (LOAD + SCALED.format(ZEROS, "%zero") + USE, "", None),
        (LOAD + SCALED.format(ZEROS, "%r0") + USE, "", "uninitialized"),
        (UNFENCED, "", None),
        (UNFENCED, "+strict", "race"),
    ],
    ids=lambda value: "" if len(str(value)) > 20 else value,
)
def test_the_checks_know_what_each_does(warpstep, tmp_path, body, checks, kind):
    path, report = tmp_path / "probe.ptx", tmp_path / "report.json"
    path.write_text(kernel(START + body).replace("8.7", "8.8").replace("sm_90a", "sm_120a"))
    options = ["--report", report, *([f"--checks={checks}"] if checks else [])]
    arguments = ["--arg", "zeros:64", "--arg", "zeros:64", "--arg", 0]
    done = warpstep("check", path, "--grid", 1, "--block", 32, *options, *arguments)
    assert done.returncode == (66 if kind else 0), done.stderr
    assert not kind or json.loads(report.read_text())["findings"][0]["kind"] == kind


@pytest.mark.parametrize("command", ["run", "run --jobs 2", "run --seed 3", "check"])
def test_stolen_work_is_done_once(warpstep, nvcc, command):
    done = warpstep(*command.split(), "--", nvcc(*STEALING, B200))
    assert (done.returncode, done.stdout) == (0, "0 wrong, some stolen\n"), done.stderr


def test_a_response_that_is_read_without_a_wait_is_reported(warpstep, nvcc, tmp_path):
    report = tmp_path / "report.json"
    warpstep("check", "--report", report, "--", nvcc(*STEALING, B200, "-DNO_WAIT"))
    assert "race" in {finding["kind"] for finding in json.loads(report.read_text())["findings"]}
