"""What the tests of the extension share: a workspace, the tools, and a look for stray processes."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import pytest

from tests.support.bulky import needs_tool
from tests.support.tools import ROOT, Warpstep

SOURCE = Path(__file__).with_name("scale.cu")
LINES = {
    text.rpartition("// ")[2]: number
    for number, text in enumerate(SOURCE.read_text().splitlines(), 1)
}
# Every process that a test starts inherits it.
MARK = "WARPSTEP_TEST_SESSION"


def needs_vsix(warpstep: Warpstep) -> Path:
    answer = warpstep("gdb", "--vsix")
    return Path(answer.stdout.strip()) if answer.returncode == 0 else pytest.skip(answer.stderr)


def needs_newest_gdb() -> Path:
    return needs_tool(os.environ.get("WARPSTEP_NEWEST_GDB", f"{ROOT}/.tools/newest-gdb/bin/gdb"))


def make_workspace(parent: Path) -> Path:
    """Its name needs quoting in a shell, in gdb and in HTML."""
    folder = parent / "it's <b>my &amp; `\u00e9` $work"
    folder.mkdir()
    shutil.copy(SOURCE, folder)
    shutil.copy(ROOT / "examples/reduce.cu", folder)
    return folder


def marked_processes(mark: str) -> dict[int, str]:
    """The names of the living processes that have inherited this value of MARK."""
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            if os.fsencode(f"{MARK}={mark}") in (folder / "environ").read_bytes().split(b"\0"):
                found[int(folder.name)] = (folder / "comm").read_text().strip()
    return found
