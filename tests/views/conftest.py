from pathlib import Path

import pytest

from tests.support.tools import Compiler
from tests.views.support import BUILDS, HERE, SOURCE


@pytest.fixture(scope="session", params=BUILDS)
def any_build(nvcc: Compiler, request: pytest.FixtureRequest) -> Path:
    return nvcc(SOURCE, HERE / "unused.cu", request.param)


@pytest.fixture(scope="session")
def program(nvcc: Compiler) -> Path:
    return nvcc(SOURCE, HERE / "unused.cu", "-lineinfo")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
