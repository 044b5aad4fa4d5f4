"""Every probe gives under warpstep what it gave on the GPU."""

import sys
from pathlib import Path

import pytest

from tests.support.tools import ROOT

HERE = Path(__file__).parent
FAMILIES = sorted(path.stem for path in (HERE / "answers").glob("*.txt"))


# Where warpstep is known to differ from the GPU; docs/differences.md says by how much.
INEXACT = (
    "tex.grad.2d.v4.f32.f32 levels=3",
    "tex.grad.3d",
    "tex.grad.a2d",
    "tex.grad.cube",
    "tex.grad.acube",
    "tex.level.3d.v4.f32.f32 size=(6, 5, 4) levels=3 / linear=True flags=2 linear_levels=True "
    "/ spread",
)


def digests(table):
    rows = (line.split("\t") for line in table.splitlines() if not line.startswith("#"))
    return {name: digest for digest, name in rows if not name.startswith(INEXACT)}


def measure(warpstep, family, *options, env=None):
    command = [sys.executable, "-m", "tests.hardware.measure", family, "--jobs", "1"]
    result = warpstep("run", *options, "--", *command, env=env, cwd=ROOT, timeout=600)
    return digests(result.stdout)


def recorded(family):
    return digests((HERE / "answers" / f"{family}.txt").read_text())


@pytest.mark.parametrize("family", FAMILIES)
def test_matches_the_gpu(warpstep, family):
    assert measure(warpstep, family) == recorded(family)


@pytest.mark.parametrize("family", ["matrix", "warpgroup", "textures"])
def test_matches_without_avx2(warpstep, family):
    assert measure(warpstep, family, env={"WARPSTEP_VECTOR_ISA": "portable"}) == recorded(family)


def test_fragments_match_when_each_lane_moves_its_own_part(warpstep):
    assert measure(warpstep, "matrix", "--seed", "5") == recorded("matrix")


def test_copies_match_when_they_land_at_other_times(warpstep):
    assert measure(warpstep, "copies", "--seed", "5") == recorded("copies")
