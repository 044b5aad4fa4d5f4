"""warpstep as a new user gets it: from a package, outside the checkout, in a path with spaces."""

import json
import os
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from tests.cli.support import CANNOT
from tests.support.tools import ROOT, Warpstep, run

PROJECT = Path(__file__).with_name("project")


def succeed(*command, **settings):
    result = run(*command, timeout=600, **settings)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture(scope="module")
def packages(tmp_path_factory):
    folder = tmp_path_factory.mktemp("packages")
    build = Path(os.environ.get("WARPSTEP_BUILD", ROOT / "build"))
    succeed("cpack", "--config", build / "CPackConfig.cmake", "-B", folder)
    return folder


@pytest.fixture(scope="module")
def prefix(packages):
    succeed("tar", "xf", next(packages.glob("*.tar.gz")), cwd=packages)
    return next(packages.glob("warpstep-*-x86_64")).rename(packages / "from the tarball")


@pytest.fixture(scope="module")
def deb_prefix(packages):
    succeed("dpkg-deb", "--extract", next(packages.glob("*.deb")), packages / "from the deb")
    return packages / "from the deb/usr"


@pytest.fixture(scope="module")
def program(nvcc):
    return nvcc(PROJECT / "reverse.cu", "-g", "-G")


@pytest.mark.parametrize("package", ["prefix", "deb_prefix"])
def test_runs_checks_and_debugs(request, package, program):
    installed = Warpstep(request.getfixturevalue(package) / "bin/warpstep")
    assert succeed(installed, "run", "--", program) == "first = 63\n"
    checked = installed("check", "--", program, "no barrier")
    assert (checked.returncode, "reverse.cu:8" in checked.stderr) == (66, True)
    commands = ["break reverse.cu:8 if threadIdx.x == 40", "continue", "print tile[threadIdx.x]"]
    options = [f"--ex={command}" for command in commands]
    assert "$1 = 40" in installed("gdb", "--batch", *options, "--", program).stdout
    vsix = Path(succeed(installed, "gdb", "--vsix").removesuffix("\n"))
    assert "extension/adapter/main.js" in zipfile.ZipFile(vsix).namelist()


@pytest.mark.parametrize(
    ("folder", "advice"),
    [
        ("a;b $HOME größe", None),
        (220, None),
        (221, "shorter by 1 byte"),
        ("a:b", "without a colon"),
        ("$ORIGIN", "without $ORIGIN"),
        ("a${LIB}b", "without ${LIB}"),
        ("$PLATFORM-1", "without $PLATFORM"),
    ],
)
def test_a_program_is_served_or_refused_from_any_prefix(prefix, program, tmp_path, folder, advice):
    """A number stands for a prefix of that length."""
    if isinstance(folder, int):
        folder = "x" * (folder - len(bytes(tmp_path)) - 1)
    shutil.copytree(prefix, tmp_path / folder, copy_function=os.link)
    done = run(tmp_path / folder / "bin/warpstep", "run", "--", program)
    if advice is None:
        assert (done.returncode, done.stdout) == (0, "first = 63\n"), done.stderr
    else:
        assert (done.returncode, done.stdout, advice in done.stderr) == (CANNOT, "", True)


def test_deb_brings_or_depends_on_each_library(packages, deb_prefix):
    depends = succeed("dpkg-deb", "--field", next(packages.glob("*.deb")), "Depends")
    header = succeed("readelf", "--dynamic", deb_prefix / "bin/warpstep")
    needed = set(re.findall(r"Shared library: \[(.*)\]", header))
    private = {path.name for path in (deb_prefix / "lib/warpstep/private").iterdir()}
    stems = {name.split(".")[0] for name in needed - private}
    # The first three come with libc6, and a sanitized build is not for shipping.
    stems -= {"libm", "libgcc_s", "ld-linux-x86-64", "libasan", "libubsan", "libtsan"}
    assert "libc" in stems
    assert [stem for stem in stems if stem not in depends] == []


def test_cmake_package(prefix, nvcc, tmp_path):
    settings = [f"-DCMAKE_PREFIX_PATH={prefix}", f"-DCMAKE_CUDA_COMPILER={nvcc.path}"]
    succeed("cmake", "-S", PROJECT, "-B", tmp_path, *settings)
    succeed("cmake", "--build", tmp_path)
    assert run("ctest", "--test-dir", tmp_path).returncode != 0
    failed = (tmp_path / "Testing/Temporary/LastTestsFailed.log").read_text()
    assert failed == "2:without_barrier\n"

    reports = (tmp_path / "warpstep-reports").iterdir()
    merged = run(prefix / "bin/warpstep", "report", "--format", "sarif", *reports)
    assert "race" in [each["ruleId"] for each in json.loads(merged.stdout)["runs"][0]["results"]]


def test_pytest_plugin(prefix, program, tmp_path):
    shutil.copy(prefix / "share/warpstep/pytest_warpstep.py", tmp_path)
    (tmp_path / "conftest.py").write_text('pytest_plugins = ["pytest_warpstep"]\n')
    (tmp_path / "test_reverse.py").write_text(
        f"def test_good(run_checked): assert '63' in run_checked({str(program)!r}).stdout\n"
        f"def test_racy(run_checked): run_checked({str(program)!r}, 'no barrier')\n"
    )
    environment = {"WARPSTEP": str(prefix / "bin/warpstep")}
    output = run(sys.executable, "-m", "pytest", cwd=tmp_path, env=environment).stdout
    assert "1 failed, 1 passed" in output
    assert "reverse.cu:8" in output


def test_man_page_has_each_verb_and_its_options(prefix):
    page = (prefix / "share/man/man1/warpstep.1").read_text()
    for heading in ("SYNOPSIS", "EXIT STATUS", "WARPSTEP EXPLORE", "WARPSTEP INSPECT"):
        assert f"\n.SH {heading}\n" in page
    assert ".TP\n\\fB\\-\\-seed N\\fR\n" in page


COMPLETIONS = [
    ("ex", "explore"),
    ("explore --sched", "--schedules"),
    ("run --simt s", "stack"),
    ("check --checks +s", "+strict"),
]


@pytest.mark.parametrize(("line", "expected"), COMPLETIONS)
def test_bash_completion(prefix, line, expected):
    script = """source "$1/share/bash-completion/completions/warpstep"
        COMP_WORDS=("$(printf %q "$1/bin/warpstep")" $2)
        COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        _warpstep "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
        echo "${COMPREPLY[@]}" """
    assert expected in succeed("bash", "-c", script, "bash", prefix, line).split()


@pytest.mark.parametrize(("line", "expected"), COMPLETIONS)
def test_zsh_completion(prefix, line, expected):
    """Types the line and a tab into a real zsh, and has it print what the line has become."""
    script = r"""zmodload zsh/zpty; zpty shell zsh -f
        zpty -w shell "fpath+=${(q)1}/share/zsh/vendor-completions"
        zpty -w shell 'show() { print -r "<<$BUFFER>>$((1 + 2))"; exit }; zle -N show'
        zpty -w shell 'bindkey -e; bindkey "^xe" show'
        zpty -w shell 'autoload compinit; compinit -u -D; echo read$((1 + 1))'
        zpty -r shell seen '*read2*'
        zpty -w shell "${(q)1}/bin/warpstep $2"$'\t\C-xe'
        zpty -r shell seen '*>>3*'; print -r $seen"""
    typed = re.search("<<(/.*)>>3", succeed("zsh", "-c", script, "zsh", prefix, line))
    assert typed[1].split()[-1] == expected
