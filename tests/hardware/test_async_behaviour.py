"""When copies land, whole pipelines under many schedules, and what is refused."""

import json
import struct
from pathlib import Path

import pytest

from tests.hardware.probes.copies import BARRIER, COMMIT_AND_WAIT, ON_BARRIER, start_barrier, wait
from tests.hardware.probes.kernel import fill_shared, kernel

PROGRAMS = Path(__file__).parent / "programs"
HOPPER = ("-gencode", "arch=compute_90a,code=compute_90a", "-lineinfo")
THREAD_COPY = "cp.async.ca.shared.global [%shared], [%in], 4;"
BULK_COPY = f"""{start_barrier()}
    cp.async.bulk.shared::cluster.global.{ON_BARRIER} [%shared], [%in], 16, {BARRIER};"""
COMMIT = "cp.async.commit_group;"
REPORT = "ld.shared.u32 %word0, [%shared]; st.global.u32 [%out], %word0;"


@pytest.fixture
def launch(warpstep, tmp_path):
    """Runs one thread on an input of 77. Gives the process, and the first word of the output."""

    def run(body, *options):
        source, data, out = (tmp_path / name for name in ("probe.ptx", "in.bin", "out.bin"))
        source.write_text(kernel(body))
        data.write_bytes(struct.pack("I", 77).ljust(128, b"\0"))
        shape = ("--kernel", "probe", "--grid", "1", "--block", "1")
        result = warpstep(
            "run",
            *options,
            source,
            *shape,
            "--arg",
            f"in:{data}",
            "--arg",
            f"out:16:{out}",
            "--arg",
            "0",
        )
        return result, None if result.returncode else struct.unpack_from("I", out.read_bytes())[0]

    return run


@pytest.mark.parametrize(
    ("body", "seen"),
    [
        (THREAD_COPY, 0),
        (THREAD_COPY + COMMIT + "bar.sync 0;", 0),
        (THREAD_COPY + "cp.async.wait_group 0;", 0),
        (THREAD_COPY + COMMIT + "cp.async.wait_group 1;", 0),
        (THREAD_COPY + COMMIT + "cp.async.bulk.wait_group 0;", 0),
        (THREAD_COPY + COMMIT + COMMIT + "cp.async.wait_group 1;", 77),
        (THREAD_COPY + "cp.async.wait_all;", 77),
        (BULK_COPY + "cp.async.wait_all;", 0),
        (BULK_COPY + f"mbarrier.test_wait.parity.shared.b64 %p1, {BARRIER}, 1;", 0),
        (BULK_COPY + wait(16), 77),
    ],
)
def test_a_copy_lands_only_when_it_is_waited_for(launch, body, seen):
    assert launch(body + REPORT)[1] == seen


def test_seeds_land_a_copy_early_or_late(launch):
    assert {launch(THREAD_COPY + REPORT, "--seed", str(seed))[1] for seed in range(1, 17)} == {
        0,
        77,
    }


def test_a_store_that_nobody_waits_for_lands_when_its_block_ends(launch):
    body = """st.shared.u32 [%shared], 5;
        cp.async.bulk.global.shared::cta.bulk_group [%out], [%shared], 16;"""
    assert launch(body)[1] == 5


@pytest.mark.parametrize(("source", "status"), [("0", 0), ("16", 66)])
def test_lanes_that_store_to_one_place_race_if_their_sources_differ(
    warpstep, tmp_path, source, status
):
    body = f"""{fill_shared(512)} mad.lo.u32 %word0, %thread, {source}, %shared;
        cp.async.bulk.global.shared::cta.bulk_group [%out], [%word0], 16; {COMMIT_AND_WAIT}"""
    (path := tmp_path / "probe.ptx").write_text(kernel(body))
    arguments = ("--arg", "zeros:512", "--arg", "zeros:16", "--arg", "0")
    assert warpstep("check", path, "--grid", 1, "--block", 32, *arguments).returncode == status


def test_a_wrong_byte_count_is_a_deadlock(launch):
    result, _ = launch(f"""{BULK_COPY} mbarrier.arrive.expect_tx.shared.b64 _, {BARRIER}, 32;
        spin: mbarrier.try_wait.parity.shared.b64 %p1, {BARRIER}, 0; @!%p1 bra spin;""")
    assert result.returncode == 66
    assert "deadlock" in result.stderr


@pytest.mark.parametrize(
    ("statement", "explanation"),
    [
        ("cp.async.ca.shared.global [%shared], [%extra], 4;", "illegal global address 0x0"),
        (f"mbarrier.arrive.shared.b64 _, {BARRIER};", "0 of its 0 arrivals left"),
        ("mbarrier.init.b64 [%in], 1;", "must be in shared memory"),
        (
            "cp.async.bulk.tensor.1d.global.shared::cta.bulk_group [%in, {0}], [%shared];",
            "tensor map",
        ),
        ("tex.1d.v4.s32.s32 {%word0, %word1, %word2, %word3}, [%in, {0}];", "not a texture object"),
        ("suld.b.1d.b32.trap {%word0}, [%extra, {0}];", "not a surface object"),
        (
            "mma.sync.aligned.m16n8k64.row.col.f32.f16.f16.f32 %word0, %word0, %word0, %word0;",
            "no such shape",
        ),
        (
            "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 %word0, %word0, %word0, %word0;",
            "1 registers instead of 2",
        ),
        (
            "ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8 {%word0, %word1}, [%shared];",
            "it needs sm_100f",
        ),
    ],
)
def test_misuse_is_explained_at_its_own_line(launch, statement, explanation):
    result, _ = launch(statement + "\ncp.async.wait_all;")
    line = kernel(statement).splitlines().index(statement) + 1
    assert result.returncode != 0
    assert explanation in result.stderr
    assert f"probe.ptx:{line}" in result.stderr


@pytest.mark.parametrize("name", ["staged_copies", "warpgroup_gemm"])
def test_a_correct_pipeline_is_right_and_clean_under_any_schedule(warpstep, nvcc, name):
    program = nvcc(PROGRAMS / f"{name}.cu", *HOPPER)
    assert warpstep("run", "--", program).stdout == "0 wrong\n"
    result = warpstep("explore", "--schedules", "12", "--", program)
    assert result.returncode == 0, result.stderr


def test_a_stage_handed_back_before_its_wgmma_is_done_races(warpstep, nvcc, tmp_path):
    source = PROGRAMS / "warpgroup_gemm.cu"
    report = tmp_path / "report.json"
    warpstep("check", "--report", report, "--", nvcc(source, *HOPPER, "-DNO_PRODUCT_WAIT"))
    races = [f for f in json.loads(report.read_text())["findings"] if f["kind"] == "race"]
    lines = source.read_text().splitlines()
    places = [
        place
        for race in races
        for place in race["locations"]
        if place["file"].endswith(source.name)
    ]
    # nvcc gives an asm statement the number of its last line.
    assert any('"l"(swizzled_matrix' in lines[place["line"] - 1] for place in places)
