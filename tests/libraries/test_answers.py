"""The stand-ins answer as NVIDIA's libraries did on an H200."""

import json
import lzma
import sys
from collections import defaultdict
from functools import cache
from pathlib import Path

import pytest

from tests.cli.support import FINDINGS, kinds_in
from tests.support.tools import ROOT

# Of the sum of an array's magnitudes. The GPU's GELU and normal numbers are approximations.
TOLERANCES = {"blas": 2e-6, "lt": 2e-5, "rand": 2e-6}


def parse(text):
    families = defaultdict(dict)
    for family, name, answer in map(json.loads, text.splitlines()):
        families[family][name] = answer
    return families


@cache
def recorded():
    return parse(lzma.decompress((Path(__file__).parent / "h200.answers.xz").read_bytes()))


def agree(ours, theirs, tolerance):
    if isinstance(ours, list) and isinstance(theirs, list):
        return all(abs(a - b) <= tolerance * theirs[1] for a, b in zip(ours, theirs, strict=True))
    return ours == theirs


def differences(family, answers):
    tolerance = TOLERANCES.get(family.split("_")[0], 0)
    assert answers.keys() == recorded()[family].keys()
    return {
        name: (ours, theirs)
        for name, theirs in recorded()[family].items()
        if len(ours := answers[name]) != len(theirs)
        or not all(agree(a, b, tolerance) for a, b in zip(ours, theirs, strict=True))
    }


@pytest.fixture
def answer(warpstep):
    def run_family(family, *verb, cuda=13):
        command = [sys.executable, "-m", "tests.libraries.answer", family]
        done = warpstep(*verb, "--", *command, cwd=ROOT, env={"CUDA_MAJOR": str(cuda)}, timeout=600)
        assert done.stdout, done.stderr
        assert differences(family, parse(done.stdout)[family]) == {}
        return done

    return run_family


@pytest.mark.parametrize("family", ["blas", "lt", "rand", "fft", "sparse"])
def test_good_calls_compute_and_are_quiet(answer, family):
    done = answer(family, "check", "--checks=-leak")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("family", ["blas_types", "lt_types"])
def test_types_that_go_together_in_cuda_12(answer, family):
    assert answer(family, "run", cuda=12).returncode == 0


@pytest.mark.parametrize("library", ["blas", "lt", "rand", "fft", "sparse"])
def test_bad_calls_get_the_same_statuses(answer, library, tmp_path):
    report = tmp_path / "report.json"
    done = answer(f"{library}_mistakes", "check", "--checks=-leak", "--report", report)
    assert (done.returncode, set(kinds_in(report))) == (FINDINGS, {"api-error"}), done.stderr
