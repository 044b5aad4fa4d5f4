from pathlib import Path

import pytest

from tests.cli.support import HERE, SOURCE
from tests.support.tools import Compiler


@pytest.fixture(scope="session")
def cases(nvcc: Compiler) -> Path:
    return nvcc(SOURCE, "-g", "-G")


@pytest.fixture(scope="session")
def hosts(nvcc: Compiler) -> Path:
    return nvcc(HERE / "hosts.cu", "-g", "-G")


@pytest.fixture(scope="session")
def kernels(nvcc: Compiler) -> Path:
    return nvcc(SOURCE, "-ptx", "-lineinfo")


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
