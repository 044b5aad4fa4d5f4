"""Registers and stack, which come from machine code. An H200 gave the expected values, for builds
by nvcc 13.0 with -arch=sm_90."""

import os
from pathlib import Path

import pytest

HERE = Path(__file__).parent
LIMITS = (HERE / "limits.expected").read_text()
NO_PTXAS = {"PATH": "/nowhere"}


@pytest.fixture
def with_ptxas(nvcc):
    return {"PATH": f"{nvcc.path.parent}:{os.environ['PATH']}"}


@pytest.mark.parametrize("flags", [[], ["-lineinfo"], ["-rdc=true"]])
def test_registers_come_from_the_programs_machine_code(warpstep, nvcc, flags):
    assert warpstep("run", "--", nvcc(HERE / "limits.cu", *flags), env=NO_PTXAS).stdout == LIMITS


def test_or_else_from_ptxas(warpstep, nvcc, with_ptxas):
    program = nvcc(HERE / "limits.cu", "-arch=compute_90")
    assert warpstep("run", "--", program, env=with_ptxas).stdout == LIMITS
    unknown = warpstep("run", "--", program, env=NO_PTXAS).stdout
    assert ("heavy: at most 1024" in unknown, "701" in unknown) == (True, False)


def test_ptxas_gets_the_programs_own_limit(warpstep, nvcc, with_ptxas):
    program = nvcc(HERE / "limits.cu", "-arch=compute_90", "-maxrregcount=64")
    assert "heavy: at most 1024" in warpstep("run", "--", program, env=with_ptxas).stdout
