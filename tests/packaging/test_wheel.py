"""The wheel, installed by pip into an environment of its own."""

import os
import re
import sys
from pathlib import Path

import pytest

from tests.packaging.test_packages import PROJECT, succeed
from tests.support.tools import ROOT, Warpstep, run


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """By pyproject.toml, but from the build under test: another would take ten CPU-minutes."""
    pytest.importorskip("scikit_build_core", reason="run `scripts/setup ci`")
    folder = tmp_path_factory.mktemp("wheel")
    settings = {
        "cmake.source-dir": str(Path(__file__).with_name("prebuilt")),
        "cmake.define.TREE": os.environ.get("WARPSTEP_BUILD", str(ROOT / "build")),
    }
    script = f"from scikit_build_core.build import *; build_wheel({str(folder)!r}, {settings!r})"
    succeed(sys.executable, "-c", script, cwd=ROOT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def scripts(wheel):
    """Its Python has this one's pytest."""
    folder = wheel.with_name("an environment")
    succeed(sys.executable, "-m", "venv", "--without-pip", folder)
    python = folder / "bin/python"
    succeed(sys.executable, "-m", "pip", "--python", python, "install", "--no-index", wheel)
    packages = next(folder.glob("lib/*/site-packages"))
    (packages / "outer.pth").write_text(str(Path(pytest.__file__).parents[1]))
    return python.parent


@pytest.fixture(scope="module")
def program(nvcc):
    return nvcc(PROJECT / "reverse.cu", "-g", "-G")


def test_it_suits_any_python_and_has_the_programs_version(wheel, warpstep):
    version = re.search(r"[\d.]+", warpstep("--version").stdout)[0]
    assert wheel.name == f"warpstep-{version}-py3-none-linux_x86_64.whl"


def test_runs_and_debugs(scripts, program, tmp_path):
    installed = Warpstep(scripts / "warpstep")
    assert succeed(installed, "run", "--", program, cwd=tmp_path) == "first = 63\n"
    commands = ["--ex=break reverse.cu:8", "--ex=continue", "--ex=info cuda kernels"]
    assert "(64,1,1)" in installed("gdb", "--batch", *commands, "--", program).stdout
    assert Path(succeed(installed, "gdb", "--vsix").strip()).is_relative_to(scripts.parent)


@pytest.mark.parametrize("launcher", [[], ["warpstep", "run", "--"]], ids=["alone", "served"])
def test_pytest_has_the_plugin_unasked(scripts, program, tmp_path, launcher):
    (tmp_path / "test_reverse.py").write_text(
        f"def test_good(run_checked): assert '63' in run_checked({str(program)!r}).stdout\n"
        f"def test_racy(run_checked): run_checked({str(program)!r}, 'no barrier')\n"
    )
    environment = {"PATH": f"{scripts}:{os.environ['PATH']}", "WARPSTEP": "warpstep"}
    command = ["env", *launcher, "python", "-m", "pytest"]
    output = run(*command, cwd=tmp_path, env=environment).stdout
    assert "1 failed, 1 passed" in output
    assert "reverse.cu:8" in output
