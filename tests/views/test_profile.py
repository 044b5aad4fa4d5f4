"""--profile: which lines ran, whom costs are put down to, and that nothing else changes counts."""

import json
import re
import shutil
from pathlib import Path

import pytest

from tests.cli.support import CANNOT, FINDINGS
from tests.support.bulky import needs_clients, needs_tool
from tests.support.tools import run
from tests.views.support import HERE, REPORT, SOURCE, counts_at, line_of, lines_in


@pytest.fixture
def profile(warpstep):
    def call(program, kernels, *options, verb="run", report=REPORT, env=None):
        target = ["--", program, *kernels.split()]
        return warpstep(verb, "--profile", "--report", report, *options, *target, env=env)

    return call


def runs_at(mark, source=SOURCE):
    counts = counts_at(mark, source)
    return counts["executions"], counts["lanes"]


def test_executions_and_lanes(profile, any_build):
    assert profile(any_build, "branches").returncode == 0
    # The block has a whole warp and half a warp.
    assert runs_at("first call") == (2, 48)
    assert runs_at("second call") == (1, 8)
    assert runs_at("put") == (3, 56)
    assert runs_at("loop") == (10, 240)
    assert runs_at("unrolled") == (3, 56)
    assert runs_at("even threads") == (2, 24)


def test_lines_that_never_ran(profile, any_build):
    done = profile(any_build, "branches")
    assert runs_at("never") == runs_at("never launched") == (0, 0)
    assert runs_at("forgotten", HERE / "unused.cu") == (0, 0)
    assert re.search(rf"never ran: kernels.cu:{line_of('never')}, ", done.stderr)
    assert re.search(r"never launched: deadlocks, faults, forgotten", done.stderr)
    assert {Path(entry["file"]).name for entry in lines_in()} == {"kernels.cu", "unused.cu"}


def test_the_rest_of_a_kernel_that_faults_never_ran(profile, any_build):
    profile(any_build, "faults")
    assert runs_at("before the fault") == runs_at("fault") == (1, 32)
    assert runs_at("after the fault") == (0, 0)


def test_the_rest_of_a_kernel_that_deadlocks_never_ran(profile, any_build):
    assert profile(any_build, "deadlocks").returncode == FINDINGS
    assert runs_at("before the deadlock") == (1, 32)
    assert runs_at("after the deadlock") == (0, 0)


def test_costs_go_to_the_innermost_line_of_the_users(profile, any_build):
    done = profile(any_build, "branches transpose")
    assert counts_at("first call")["global_requests"] == 0
    assert counts_at("put")["global_sectors"] == 4 + 2 + 8
    warps = 24 * 32
    rows, columns = counts_at("rows"), counts_at("columns")
    assert (rows["shared_wavefronts"], rows["excess_wavefronts"]) == (warps, 0)
    assert (columns["shared_requests"], columns["shared_wavefronts"]) == (warps, 32 * warps)
    assert (columns["global_requests"], columns["global_sectors"]) == (warps, 4 * warps)
    # With -G, atomicAdd is a chain of calls into the toolkit's headers.
    assert counts_at("scattered atomic")["excess_sectors"] == 28 * warps
    assert counts_at("neighbouring atomic")["global_sectors"] == 4 * warps
    costliest = done.stderr.splitlines()[2].split()
    assert costliest[-5:-2] == [str(32 * warps), "32.0x", f"kernels.cu:{line_of('columns')}"]


@pytest.mark.parametrize(
    ("verb", "options", "env"),
    [
        ("check", [], {}),
        ("check", ["--checks=+nan"], {}),  # which runs exact code
        ("run", ["--seed", "5"], {}),
        ("run", [], {"WARPSTEP_VECTOR_ISA": "portable"}),
        ("run", ["--jobs", "3"], {"WARPSTEP_EAGER_JOBS": "1"}),
        ("check", ["--jobs", "3"], {"WARPSTEP_EAGER_JOBS": "1"}),
    ],
)
def test_how_it_runs_changes_no_count(profile, any_build, verb, options, env):
    profile(any_build, "branches transpose", "--jobs", "1")
    expected = lines_in()
    assert profile(any_build, "branches transpose", *options, verb=verb, env=env).returncode == 0
    assert lines_in() == expected


@pytest.mark.parametrize("seed", [0, 3])
def test_it_changes_no_finding(warpstep, profile, any_build, seed):
    kernels = "races_in_block races_between_blocks faults"
    warpstep("check", "--seed", seed, "--report", REPORT, "--", any_build, *kernels.split())
    expected = json.loads(REPORT.read_text())["findings"]
    profile(any_build, kernels, "--seed", seed, verb="check")
    assert len(expected) >= 3
    assert json.loads(REPORT.read_text())["findings"] == expected


def test_processes_and_reports_add_up(warpstep, profile, program):
    profile(program, "branches branches transpose")
    expected = REPORT.read_text()
    script = '"$0" branches & "$0" transpose & "$0" branches; wait'
    warpstep("run", "--profile", "--report", REPORT, "--", "sh", "-c", script, program)
    assert REPORT.read_text() == expected
    profile(program, "branches", report="a.json")
    profile(program, "transpose branches", report="b.json")
    for files in (["a.json", "b.json"], ["b.json", "a.json"]):
        assert warpstep("report", "--format", "json", *files).stdout == expected


def test_seeds_and_shards_add_up(warpstep, profile, program):
    assert profile(program, "branches", "--schedules", 5, verb="explore").returncode == 0
    assert runs_at("loop") == (5 * 10, 5 * 240)
    for shard in (0, 1):
        options = ["--schedules", 5, "--shard", f"{shard + 1}/2"]
        profile(program, "branches", *options, verb="explore", report=f"{shard}.json")
    assert warpstep("report", "--format", "json", "1.json", "0.json").stdout == REPORT.read_text()


def test_a_capture_brings_its_source(warpstep, nvcc, tmp_path):
    source = Path(shutil.copy(SOURCE, tmp_path))
    assert run(nvcc.path, "-lineinfo", "-arch=sm_90", source, "-o", "own").returncode == 0
    warpstep("run", "--record", "one.wsc", "--kernel", "branches", "--", "./own", "branches")
    source.unlink()
    assert warpstep("run", "--profile", "--report", REPORT, "one.wsc").returncode == 0
    assert (runs_at("loop"), runs_at("never")) == ((10, 240), (0, 0))
    assert "// even threads" in warpstep("report", "--format", "html", REPORT).stdout


PTX = """.version 8.0
.target sm_90
.address_size 64
.entry fill(.param .u64 out) {
  .reg .b32 %t; .reg .b64 %at; .reg .pred %p;
  ld.param.u64 %at, [out];
  mov.u32 %t, %tid.x;
  mad.wide.u32 %at, %t, 32, %at;
  add.u32 %t, %t, 0;  // dropped by the optimiser
  setp.lt.u32 %p, %t, 3;
  @%p st.global.u32 [%at], %t;  // guarded
  setp.lt.u32 %p, %t, 99;
  @%p bra end;
  st.global.u32 [%at], 0;  // skipped
end:
  ret;
}
"""


def test_a_ptx_file_is_counted_by_its_own_lines(warpstep):
    file = Path("fill.ptx")
    file.write_text(PTX)
    launch = ["--grid", 1, "--block", 64, "--arg", "zeros:4096"]
    assert warpstep("run", "--profile", "--report", REPORT, file, *launch).returncode == 0
    assert runs_at("dropped by the optimiser", file) == runs_at("guarded", file) == (2, 64)
    guarded = counts_at("guarded", file)
    assert (guarded["global_requests"], guarded["global_sectors"]) == (1, 3)
    tracefile = warpstep("report", "--format", "lcov", REPORT).stdout
    assert f"DA:{line_of('skipped', file)},0\n" in tracefile
    assert "LF:11\nLH:10\n" in tracefile


TRITON = """import triton, triton.language as tl
from triton.compiler import ASTSource
from triton.backends.compiler import GPUTarget

@triton.jit
def gather(source, target, step):
    index = tl.arange(0, 128)
    if step < 0:
        tl.store(target, tl.sum(index))  # // never
    values = tl.load(source + index * step)  # // load
    tl.store(target + index, values)  # // store

types = {"source": "*fp32", "target": "*fp32", "step": "i32"}
code = triton.compile(ASTSource(gather, types), GPUTarget("cuda", 90, 32))
open("gather.ptx", "w").write(code.asm["ptx"])
"""


def test_triton(warpstep):
    script = Path("gather.py")
    script.write_text(TRITON)
    built = run(needs_clients(), script, env={"TRITON_CACHE_DIR": "cache"}, timeout=600)
    assert built.returncode == 0, built.stderr
    scratch = ["0"] * (Path("gather.ptx").read_text().count(".param .u64") - 2)
    launch = ["--grid", 1, "--shared", 64, "--arg", "zeros:4096", "zeros:512", 8, *scratch]
    done = warpstep("run", "--profile", "--report", REPORT, "gather.ptx", *launch)
    assert done.returncode == 0, done.stderr
    assert counts_at("load", script)["global_sectors"] == 128
    assert counts_at("store", script)["global_sectors"] == 16
    assert (runs_at("store", script), runs_at("never", script)) == ((4, 128), (0, 0))
    assert {Path(entry["file"]).name for entry in lines_in()} == {"gather.py"}


def test_genhtml_reads_the_tracefile(warpstep, profile, any_build):
    profile(any_build, "branches")
    assert warpstep("report", REPORT, "-o", "coverage.info").returncode == 0
    done = run(needs_tool("genhtml"), "coverage.info", "-o", "pages")
    assert (done.returncode, done.stderr) == (0, "")
    lines = {(entry["file"], entry["line"]) for entry in lines_in()}
    ran = {(entry["file"], entry["line"]) for entry in lines_in() if entry["executions"]}
    assert f"({len(ran)} of {len(lines)} lines)" in done.stdout


def test_lcov_needs_a_profile(warpstep, program):
    warpstep("run", "--report", REPORT, "--", program, "branches")
    assert "lines" not in json.loads(REPORT.read_text())
    done = warpstep("report", "--format", "lcov", REPORT)
    assert (done.returncode, done.stdout) == (CANNOT, "")
    assert "--profile" in done.stderr
