"""What cases/pools.cu and cases/pointers.cu cannot show by their findings alone."""

import json

import pytest

from tests.checks.test_cases import BUILDS, CASES, FINDINGS_EXIT

OWN_TOOL = """
#include <cstdio>
extern "C" int InitializeInjectionNvtx2(void*) { return std::puts("attached"), 1; }
"""


@pytest.fixture
def command(nvcc):
    def of(name):
        flags = ["-std=c++17", "-gencode=arch=compute_90a,code=compute_90a", *BUILDS["optimised"]]
        return ["--", nvcc(CASES[name].source, *flags), name]

    return of


def findings_of(warpstep, report, *arguments, env=None):
    done = warpstep("check", "--report", report, *arguments, env=env)
    assert done.returncode == FINDINGS_EXIT, done.stderr
    return [(each["kind"], each["message"]) for each in json.loads(report.read_text())["findings"]]


@pytest.mark.parametrize(
    "name", ["slice_into_a_gap", "buffer_given_back", "recycled_buffer", "pool_in_a_buffer"]
)
def test_a_capture_repeats_a_finding_in_a_pool(warpstep, command, tmp_path, name):
    report, capture = tmp_path / "report.json", tmp_path / "launch.capture"
    first = findings_of(warpstep, report, "--record", capture, *command(name))
    assert findings_of(warpstep, report, capture) == first


def test_blocks_that_run_ahead_see_the_pointers_that_they_stored(warpstep, command, tmp_path):
    report, case = tmp_path / "report.json", command("pointer_that_its_block_stored")
    eager = findings_of(warpstep, report, "--jobs", 3, *case, env={"WARPSTEP_EAGER_JOBS": "1"})
    assert eager == findings_of(warpstep, report, "--jobs", 1, *case)


def test_the_users_own_nvtx_tool_is_attached_too(warpstep, command, compiler):
    tool = compiler("g++").text(OWN_TOOL, "-shared", "-fPIC", name="tool.cpp")
    done = warpstep("check", *command("slice_into_a_gap"), env={"NVTX_INJECTION64_PATH": str(tool)})
    assert (done.returncode, done.stdout) == (FINDINGS_EXIT, "attached\n")
