"""What only `scripts/setup ci` installs. A test that lacks it is skipped, which fails in CI."""

import os
from pathlib import Path

import pytest

from tests.support.tools import ROOT, find_tool


def needs_tool(name: str) -> Path:
    return find_tool(name) or pytest.skip(f"{name} is missing: run `scripts/setup ci`")


def needs_clients() -> Path:
    """The Python that has CuPy, Numba and the other clients."""
    default = ROOT / ".tools/clients/bin/python"
    return needs_tool(os.environ.get("WARPSTEP_CLIENTS_PYTHON", str(default)))
