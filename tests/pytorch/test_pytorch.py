"""PyPI's PyTorch, unmodified. The tests in inside/ run in a pytest of their own, under warpstep."""

import json
import os
import re
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

from tests.support.bulky import needs_tool
from tests.support.tools import ROOT

HERE = Path(__file__).parent
BUGGY = HERE / "inside/buggy.py"


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("home")


@pytest.fixture(scope="module")
def python(warpstep, nvcc, home):
    path = needs_tool(os.environ.get("WARPSTEP_TORCH_PYTHON", f"{ROOT}/.tools/torch/bin/python"))
    settings = {
        "HOME": str(home),
        "XDG_CACHE_HOME": str(home / "cache"),
        "PATH": f"{path.parent}:{nvcc.path.parent}:{os.environ['PATH']}",
        # Programs often choose this, and it must not hide the tensors from the checks.
        "PYTORCH_CUDA_ALLOC_CONF": "expandable_segments:True",
    }

    def run_python(verb, *arguments, **changes):
        return warpstep(*verb, "--", path, *arguments, env=settings | changes, timeout=900)

    return run_python


def inner_pytest(file, *options):
    return "-m", "pytest", "-q", "--noconftest", "-p", "no:cacheprovider", file, *options


def place_of(comment):
    lines = BUGGY.read_text().splitlines()
    return f"buggy.py:{next(n for n, line in enumerate(lines, 1) if line.endswith(comment))}"


def test_correct_code_passes_and_leaves_the_users_caches_alone(python, home):
    done = python(["check"], *inner_pytest(HERE / "inside/correct.py"))
    assert done.returncode == 0, done.stdout + done.stderr
    assert list((home / "cache/warpstep/triton").rglob("*.cubin"))
    assert not (home / ".triton").exists()


def test_graphs_with_the_default_allocator(python):
    done = python(["run"], *inner_pytest(HERE / "inside/correct.py", "-k", "graph or overhead"))
    assert done.returncode == 0, done.stdout + done.stderr


def test_op_db_matches_the_cpu(python):
    done = python(["check"], HERE / "sweep.py", "--samples", "2", "--backward")
    assert done.returncode == 0, done.stdout + done.stderr
    assert int(done.stdout.split()[0]) > 650


@pytest.fixture(scope="module")
def failures(python, tmp_path_factory):
    """The text of each test of buggy.py that fails."""
    results = tmp_path_factory.mktemp("results") / "junit.xml"
    done = python(["check"], *inner_pytest(BUGGY, f"--junitxml={results}"))
    assert done.returncode == 66, done.stdout + done.stderr
    cases = ElementTree.parse(results).iter("testcase")
    return {case.get("name"): failure.text for case in cases for failure in case}


def test_the_plugin_fails_the_tests_that_have_bugs(failures):
    kinds = {name: re.findall(r"warpstep: ([a-z-]+):", text) for name, text in failures.items()}
    assert kinds == {
        "test_overrun[100]": ["out-of-bounds"],
        "test_overrun[101]": ["out-of-bounds"],
        "test_race_with_an_operator": ["race"],
        "test_missing_record_stream": ["use-after-free"],
        "test_unwritten_through_operators": ["uninitialized"],
        "test_unwritten_reaches_the_host": ["uninitialized"],
    }


def test_findings_show_python(failures):
    overrun, race = failures["test_overrun[100]"], failures["test_race_with_an_operator"]
    for wanted in place_of("the store"), place_of("the launch"), "::test_overrun[100]":
        assert wanted in overrun
    assert "404 bytes" in failures["test_overrun[101]"]
    assert "read by aten::exp" in race
    assert place_of("the operator") in race
    assert not re.search(r"libtorch|_PyEval|_pytest|warpstep_torch", overrun + race)


def test_extension_gets_lines_and_under_gdb_variables(python, tmp_path):
    script, report = HERE / "inside/extension.py", tmp_path / "report.json"
    done = python(["check", "--report", report], script)
    assert (done.returncode, done.stdout) == (66, "91\n"), done.stderr
    (finding,) = json.loads(report.read_text())["findings"]
    assert finding["kind"] == "out-of-bounds"
    assert "out[threadIdx.x] = square;" in done.stderr
    assert "cuda.cu:6" in done.stderr
    assert f"{script}:23" in done.stderr

    commands = ["set breakpoint pending on", "break cuda.cu:4 if threadIdx.x == 5", "continue"]
    options = [word for command in [*commands, "print square"] for word in ("--ex", command)]
    done = python(["gdb", "--batch", *options], script)
    assert "$1 = 25" in done.stdout, done.stdout + done.stderr


def test_the_readmes_example(python):
    done = python(["check"], *inner_pytest(ROOT / "examples/pytorch/halve.py"))
    shown = (
        (ROOT / "README.md")
        .read_text()
        .split("pytest examples/pytorch/halve.py\n")[1]
        .split("```")[0]
    )
    for line in shown.splitlines():
        assert line.strip() in done.stdout.replace(f"{ROOT}/", "")


def test_a_python_that_ignores_its_environment_is_told_why_nothing_runs(python):
    done = python(["check"], "-I", "-c", "import torch; torch.ones(2, device='cuda')")
    assert done.returncode == 125
    assert "without -I" in done.stderr


def test_sharing_a_tensor_needs_the_allocator_that_the_refusal_names(python):
    done = python(["check"], HERE / "inside/sharing.py")
    assert done.returncode == 125
    assert "PYTORCH_CUDA_ALLOC_CONF=backend:native" in done.stderr
    done = python(["check"], HERE / "inside/sharing.py", PYTORCH_CUDA_ALLOC_CONF="backend:native")
    assert (done.returncode, done.stdout) == (0, "[0, 2, 4, 6]\n"), done.stderr
