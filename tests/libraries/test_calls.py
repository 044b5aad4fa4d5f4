"""Calls into the libraries are work in a stream, which `check` sees at the caller's line."""

from pathlib import Path

import pytest

from tests.cli.support import CANNOT, FINDINGS, findings_in, line_of

SOURCE = Path(__file__).parent / "calls.cu"
SONAMES = ["libcublas.so.13", "libcufft.so.12", "libcurand.so.10", "libcusparse.so.12"]


@pytest.fixture
def check(warpstep, nvcc, tmp_path):
    libraries = [f"-L{warpstep.path.parents[1]}/lib/warpstep", *(f"-l:{name}" for name in SONAMES)]
    program = nvcc(SOURCE, "-std=c++17", "-g", "-lineinfo", *libraries)

    def run_case(name):
        report = tmp_path / "report.json"
        done = warpstep("check", "--checks=-leak", "--report", report, "--", program, name)
        return done, findings_in(report)

    return run_case


@pytest.mark.parametrize(
    ("name", "kind", "text"),
    [
        ("short_ld", "api-error", "leading dimension of 4 for A, which needs at least 8"),
        ("long_ld", "out-of-bounds", "cublasSgemm, argument A"),
        ("long_ldc", "out-of-bounds", "cublasSgemm, argument C"),
        ("short_workspace", "out-of-bounds", "cublasSgemm, argument the workspace"),
        ("wild_size", "api-error", "end outside any allocation"),
        ("host_matrix", "out-of-bounds", "cublasSscal, argument x"),
        ("device_alpha", "api-error", "device memory for alpha, but the pointer mode is HOST"),
        ("host_alpha", "api-error", "host memory for alpha, but the pointer mode is DEVICE"),
        ("no_alpha", "api-error", "null pointer for alpha"),
        ("destroyed", "api-error", "cuBLAS handle that was destroyed"),
        ("short_signal", "out-of-bounds", "cufftExecC2C, argument the input"),
        ("many_numbers", "out-of-bounds", "curandGenerateUniform, argument the output"),
        ("bad_column", "api-error", "index, which lies outside its matrix"),
    ],
    ids=lambda value: value if value.isidentifier() else "",
)
def test_mistake_names_its_line(check, name, kind, text):
    done, findings = check(name)
    assert (done.returncode, [finding["kind"] for finding in findings]) == (FINDINGS, [kind])
    assert text in " ".join(done.stderr.split())
    assert f"calls.cu:{line_of(name, SOURCE)}" in done.stderr
    assert done.stdout != "status 0\n"


@pytest.mark.parametrize(
    ("name", "kind", "mark"),
    [
        ("race", "race", "multiplies"),
        ("spent_input", "uninitialized", "branches"),
        ("one_workspace", "race", "multiplies"),
        ("overlapping_workspaces", "race", "multiplies"),
        ("kept_in_workspace", "uninitialized", "branches"),
        ("sampled_row", "race", "samples"),
        ("sampled_column", "race", "samples"),
        ("unwritten_dot", "uninitialized", "unwritten_dot"),
        ("unwritten", "uninitialized", "branches"),
    ],
)
def test_checks_see_through_a_product(check, name, kind, mark):
    done, findings = check(name)
    assert [kind in finding["kind"] for finding in findings] == [True]
    assert f"calls.cu:{line_of(mark, SOURCE)}" in done.stderr


@pytest.mark.parametrize(
    ("name", "output"),
    [
        ("padding", "status 0\n"),
        ("other_triangle", "status 0\n"),
        ("two_workspaces", "status 0\n"),
        ("adjacent_workspaces", "status 0\n"),
        ("unsampled", "16\nstatus 0\n"),
        ("real_output", "status 0\n"),
        ("halo", "status 0\n"),
        ("overwritten", "status 0\n"),
        ("dot_waits", "128\nstatus 0\n"),
        ("new_thread", "16\nstatus 0\n"),
        ("graph", "3 22 60 1\nstatus 0\n"),
    ],
    ids=lambda value: value if value.isidentifier() else "",
)
def test_correct_use_is_quiet(check, name, output):
    done, _ = check(name)
    assert (done.returncode, done.stdout) == (0, output), done.stderr


def test_result_for_the_host_cannot_be_captured(check):
    assert check("dot_in_graph")[0].stdout == "status 13\n"


def test_missing_call_is_refused_by_name(check):
    done, _ = check("unsupported")
    assert (done.returncode, done.stdout) == (CANNOT, "status 15\n")
    assert "cublasSgeqrfBatched" in done.stderr
