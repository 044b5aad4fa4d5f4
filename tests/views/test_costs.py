"""Sectors and wavefronts against what Nsight Compute counted on a GPU."""

import sys
from collections import Counter, defaultdict

import pytest

from tests.views import access_cases
from tests.views.support import HERE, REPORT, lines_in

# No counter of the hardware sees these wavefronts. Nsight Compute's estimate is not matched where
# one line of 128 bytes is spread over two, nor for some random patterns.
INEXACT_COPIES = {"stride_3", "shifted", "padded_4", "padded_8"}
INEXACT_COPIES |= {"random_0", "random_7", "random_9", "random_21"}
# The recording has the estimate for this loop's wide loads, where warpstep follows the counter.
INEXACT_LOOPS = {"random_7", "random_10", "random_11", "random_14", "random_19"}


def recorded():
    rows = [line.split() for line in (HERE / "counters.txt").read_text().splitlines()]
    cells = {form: iter(values) for form, *values in rows if form != "#"}
    for form, _, pattern, _ in access_cases.cases():
        sectors, wavefronts = next(cells[form]).split("/")
        is_comparable = form != "red_add_shared_8" or pattern not in INEXACT_LOOPS
        yield form, pattern, sectors, wavefronts if is_comparable else "?"


@pytest.mark.parametrize("isa", ["", "portable"])
def test_each_form_in_each_pattern(warpstep, isa):
    command = ["run", "--profile", "--report", REPORT, "--", sys.executable, access_cases.__file__]
    done = warpstep(*command, env={"WARPSTEP_VECTOR_ISA": isa} if isa else {}, timeout=600)
    assert done.returncode == 0, done.stderr
    totals = defaultdict(Counter)
    for entry in lines_in():
        for name in ("global_sectors", "shared_wavefronts"):
            totals[entry["kernel"]][name] += entry[name]
    wrong = []
    for form, pattern, sectors, wavefronts in recorded():
        counts = totals[f"{form}__{pattern}"]
        slack = 4 if form.startswith("copy_cg") and pattern in INEXACT_COPIES else 0
        if counts["global_sectors"] != int(sectors) or (
            wavefronts != "?" and abs(counts["shared_wavefronts"] - int(wavefronts)) > slack
        ):
            wrong.append(f"{form} {pattern}: {dict(counts)} for {sectors}/{wavefronts}")
    assert wrong == []
