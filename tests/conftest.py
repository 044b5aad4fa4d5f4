"""Fixtures for every end-to-end test.

WARPSTEP names the program under test (default: build/bin/warpstep), and WARPSTEP_TEST_CACHE the
folder that keeps compiled test programs (default: .cache/test-programs). With WARPSTEP_SKIPS_FAIL
set, as in CI, a run in which any test is skipped fails.
"""

import os
from collections.abc import Callable, Iterator
from functools import cache
from pathlib import Path

import pytest

from tests.support.browser import browser_page
from tests.support.tools import OWN_TOOLKIT, ROOT, Compiler, Warpstep, find_tool


def pytest_configure() -> None:
    """NVIDIA's installer tells the loader of NVRTC and the other libraries; pip does not."""
    if OWN_TOOLKIT.is_dir():
        folders = [os.environ.get("LD_LIBRARY_PATH"), f"{OWN_TOOLKIT}/lib"]
        os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, folders))


def pytest_sessionfinish(session: pytest.Session) -> None:
    terminal = session.config.pluginmanager.getplugin("terminalreporter")
    if os.environ.get("WARPSTEP_SKIPS_FAIL") and terminal and terminal.stats.get("skipped"):
        terminal.write_line("\nWARPSTEP_SKIPS_FAIL is set, so the skipped tests fail this run")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session")
def warpstep() -> Warpstep:
    path = Path(os.environ.get("WARPSTEP", ROOT / "build/bin/warpstep")).resolve()
    if not path.is_file():
        pytest.fail(f"{path} is missing: build it, or set WARPSTEP")
    return Warpstep(path)


@pytest.fixture(scope="session")
def compiler() -> Callable[[str], Compiler]:
    """Gives the caching Compiler for a name such as "g++" or "clang++"."""
    folder = Path(os.environ.get("WARPSTEP_TEST_CACHE", ROOT / ".cache/test-programs")).resolve()

    @cache
    def named(name: str) -> Compiler:
        path = find_tool(name)
        if path is None:
            pytest.fail(f"{name} is missing: run scripts/setup")
        return Compiler(path, folder)

    return named


@pytest.fixture(scope="session")
def nvcc(compiler: Callable[[str], Compiler]) -> Compiler:
    return compiler("nvcc")


@pytest.fixture
def page() -> Iterator[object]:
    """Playwright's page, in headless Chromium."""
    with browser_page() as opened:
        yield opened
