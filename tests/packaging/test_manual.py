"""The manual's examples do what they show, and its links lead somewhere."""

import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.cli.support import FINDINGS, SOURCE
from tests.support.tools import ROOT, run

PAGES = [ROOT / "README.md", *ROOT.glob("docs/**/*.md"), *ROOT.glob("examples/**/*.md")]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", (ROOT / page).read_text(), re.S | re.M)


def block_with(page, language, text):
    return next(block for block in blocks(page, language) if text in block)


@pytest.fixture
def shell(warpstep, nvcc, tmp_path, monkeypatch):
    """Runs lines in a folder that holds the files that the manual names, and gives the statuses."""
    monkeypatch.chdir(tmp_path)
    # pytest itself may be in a virtual environment that is not on PATH.
    folders = [warpstep.path.parent, Path(sys.executable).parent, os.environ["PATH"]]
    monkeypatch.setenv("PATH", os.pathsep.join(map(str, folders)))
    Path("examples").symlink_to(ROOT / "examples")
    Path("program.cu").symlink_to(ROOT / "examples/reduce.cu")
    shutil.copy(nvcc(Path("program.cu"), "-g", "-G"), "program")
    shutil.copy(nvcc(SOURCE, "-ptx", "-lineinfo"), "scale.ptx")
    np.save("x.npy", np.arange(1024, dtype="f4"))
    Path("CTestTestfile.cmake").write_text('add_test(sum "./program")')
    Path("test_sum.py").write_text("import os\ndef test_sum(): os.system('./program')")

    def run_line(line):
        name, *words = shlex.split(line, comments=True)
        if name != "nvcc":
            return run("sh", "-c", line).returncode
        *flags, source, _, output = words
        shutil.copy(nvcc(Path(source), *flags), output)
        return 0

    return lambda text: [run_line(line) for line in text.replace("\\\n", "").splitlines()]


@pytest.mark.parametrize(
    ("page", "text", "statuses"),
    [
        # The sum is wrong, and the program says so with 1.
        ("README.md", "warpstep run", [0, 1, FINDINGS, FINDINGS, 0, 0]),
        ("examples/README.md", "warpstep check", [0, FINDINGS, 0]),
        ("docs/tutorial.md", "warpstep gdb", [0, 0]),
        ("docs/tutorial.md", "-DFIXED", [0, 0]),
        ("docs/reproducing.md", "--record", [FINDINGS, 0]),
        ("docs/ci.md", "-- ctest", [FINDINGS] * 3),
    ],
)
def test_commands(shell, page, text, statuses):
    assert shell(block_with(page, "sh", text)) == statuses


def test_launch_of_a_ptx_file(shell):
    assert shell(block_with("docs/commands.md", "sh", "scale.ptx")) == [0]
    assert (np.load("y.npy") == 2.5 * np.load("x.npy")).all()


def test_suppressions(shell):
    rules = block_with("docs/commands.md", "text", "version 1")
    for name, status in (("queue.cuh", FINDINGS), ("reduce.cu", 1)):
        Path("rules").write_text(rules.replace("queue.cuh:40", f"{name}:1"))
        assert shell("warpstep check --suppress rules -- ./program") == [status]


@pytest.mark.parametrize(
    ("example", "shown"),
    [("transpose", r"(?s)(New value.*){2}"), ("transfer", r"\$1 = \{1, 1\}")],
)
def test_what_the_examples_say_to_try(warpstep, nvcc, example, shown):
    row = re.search(rf"\| `{example}.cu` \|(.*)", (ROOT / "examples/README.md").read_text())[1]
    commands = re.findall("`(.*?)`", row) + ["continue"] * ("twice" in row)
    program = nvcc(ROOT / f"examples/{example}.cu", "-g", "-G")
    done = warpstep("gdb", "--batch", *(f"--ex={each}" for each in commands), "--", program)
    assert re.search(shown, done.stdout), done.stdout + done.stderr


def test_workflows_pass_actionlint(tmp_path):
    actionlint = shutil.which("actionlint") or ROOT / ".tools/actionlint/bin/actionlint"
    if not Path(actionlint).exists():
        pytest.skip("actionlint is missing: run scripts/setup ci")
    (tmp_path / "matrix.yml").write_text(block_with("docs/reproducing.md", "yaml", "matrix"))
    workflows = [ROOT / "packaging/github-workflow.yml", ROOT / ".github/workflows/ci.yml"]
    done = run(actionlint, *workflows, tmp_path / "matrix.yml")
    assert (done.returncode, done.stdout) == (0, "")


def test_demo_gives_the_readme_exchange():
    exchange = block_with("README.md", "console", "(gdb)")
    commands = [f"--ex={command}" for command in re.findall(r"^\(gdb\) (.*)", exchange, re.M)]
    result = run(ROOT / "scripts/demo", "--batch", *commands, timeout=900)
    assert re.sub(r"^\(gdb\) .*\n", "", exchange, flags=re.M) in result.stdout, result.stderr


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_links_between_pages():
    broken = []
    for page in PAGES:
        for link, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text()):
            target = page.parent / link if link else page
            if not target.exists() or (anchor and anchor not in anchors_of(target)):
                broken.append((page.name, link, anchor))
    assert broken == []


def test_the_readme_lists_every_page():
    readme = (ROOT / "README.md").read_text()
    pages = [page.relative_to(ROOT) for page in ROOT.glob("docs/**/*.md")]
    assert [page for page in pages if f"({page})" not in readme] == []
