"""Prints counters.txt: what Nsight Compute counts for access_cases.py. It needs an sm_90 GPU."""

import csv
import subprocess
import sys
from collections import defaultdict

from tests.views import access_cases

# What it shows for a line of source. It works these out from the addresses.
SECTORS = "memory_l2_theoretical_sectors_global"
WAVEFRONTS = "memory_l1_wavefronts_shared"
# For these forms the hardware's counter can say otherwise, and then that holds. It also counts one
# wavefront for the launch itself.
WIDE_LOADS = ["ld_shared_8", "ld_shared_16", "ld_generic_shared_16", "ld_generic_both_16"]
COUNTED_WAVEFRONTS = "l1tex__data_pipe_lsu_wavefronts_mem_shared.sum"


def measure(metrics: list[str], forms: list[str]) -> list[dict[str, str]]:
    """A row for each launch."""
    ncu = ["ncu", "--clock-control=none", "--cache-control=none", "--csv", "--page=raw"]
    ncu += ["--print-units=base", "--metrics", ",".join(metrics)]
    program = [sys.executable, access_cases.__file__, "--share-kernels", *forms]
    output = subprocess.run(ncu + program, stdout=subprocess.PIPE, text=True, check=True).stdout
    rows = csv.DictReader(line for line in output.splitlines() if line.startswith('"'))
    return [row for row in rows if row["ID"]]


def main() -> None:
    rows = measure([SECTORS, WAVEFRONTS], [])
    counted = iter(measure([COUNTED_WAVEFRONTS], WIDE_LOADS))
    cells = defaultdict(list)
    for (form, *_), row in zip(access_cases.cases(), rows, strict=True):
        is_counted = form in WIDE_LOADS
        wavefronts = int(next(counted)[COUNTED_WAVEFRONTS]) - 1 if is_counted else row[WAVEFRONTS]
        cells[form].append(f"{row[SECTORS]}/{wavefronts}")
    gpu = rows[0]["device__attribute_display_name"]
    print(f"# Sectors/wavefronts for each pattern of a form, on an {gpu}.")
    for form, values in cells.items():
        print(form, *values)


if __name__ == "__main__":
    main()
