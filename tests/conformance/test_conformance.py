"""Every form must give the recorded GPU's bits, on every vector path that this CPU has."""

import os
from pathlib import Path

import pytest

from tests.conformance import answers
from tests.conformance.batches import BLOCK, GRID, KERNEL, batches
from tests.conformance.forms import FAMILIES

CPU_FLAGS = {
    "portable": set(),
    "avx2": {"avx2", "fma", "f16c", "bmi2"},
    "avx512": {"avx512f", "avx512bw", "avx512dq", "avx512vl", "avx512cd"},
}
CPU = set(Path("/proc/cpuinfo").read_text().split())
ISAS = [isa for isa, flags in CPU_FLAGS.items() if flags <= CPU]


@pytest.fixture(scope="module")
def recorded():
    return answers.load(Path(os.environ.get("WARPSTEP_ANSWERS", answers.DEFAULT_PATH)))


def run_batch(warpstep, batch, isa, folder):
    module, inputs, results = folder / "forms.ptx", folder / "inputs", folder / "results"
    module.write_text(batch.ptx())
    inputs.write_bytes(batch.input())
    launch = ["--kernel", KERNEL, "--grid", GRID, "--block", BLOCK]
    arguments = ["--arg", f"in:{inputs}", "--arg", f"out:{batch.offsets()[-1]}:{results}"]
    run = warpstep("run", module, *launch, *arguments, env={"WARPSTEP_VECTOR_ISA": isa})
    assert run.returncode == 0, run.stderr
    return results.read_bytes()


def test_the_recording_is_current(recorded):
    wanted = {answers.fingerprint(form) for family in FAMILIES.values() for form in family()}
    assert len(wanted) >= 1500
    assert wanted == recorded.keys(), "forms or inputs have changed: record the answers again"


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("isa", ISAS)
def test_results_match_the_gpu(warpstep, recorded, tmp_path, isa, family):
    differences = [
        recorded[answers.fingerprint(form)].difference(form, results)
        for batch in batches(FAMILIES[family]())
        for form, results in batch.split(run_batch(warpstep, batch, isa, tmp_path))
    ]
    assert not any(differences), "\n".join(filter(None, differences))
