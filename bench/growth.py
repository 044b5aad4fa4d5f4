#!/usr/bin/env python3
"""Shows how time and warpstep's peak memory grow at ten times the work, under `run`.

Each figure is the median of eleven runs. The two sizes take turns, so drift hits both alike.
"""

import tempfile
from pathlib import Path
from statistics import median

from harness import NVCC, build, figures, parser_for, print_heading, print_row

# name: (what is counted, the smaller count)
WORKLOADS = {
    "threads": ("Threads of a grid that touches no memory", 12_800_000),
    "elements": ("Words that one grid writes and another reads", 12_800_000),
    "launches": ("Launches", 20_000),
    "allocations": ("Live allocations of 4 KiB", 5_000),
    "streams": ("Streams, each waiting for the last", 5_000),
    "nodes": ("Nodes of a captured graph", 10_000),
}
WITH_OWN_PID = ["sh", "-c", 'exec "$@" $$', "sh"]
MIB = 1 << 20


def medians(runs: list[dict[str, float]]) -> dict[str, float]:
    return {key: median(run[key] for run in runs) for key in runs[0]}


def main() -> None:
    warpstep = parser_for(__doc__).parse_args().warpstep
    print_heading(["Work", "Count", "Time at 10×", "Touched, MiB", "Peak, MiB"])
    with tempfile.TemporaryDirectory() as scratch:
        program = build([*NVCC, "growth.cu"], Path(scratch, "growth"))
        for name, (what, count) in WORKLOADS.items():
            command = [*WITH_OWN_PID, warpstep, "run", "--", program, name]
            runs = [figures([*command, str(size)]) for size in [count, 10 * count] * 11]
            small, large = medians(runs[0::2]), medians(runs[1::2])
            sizes = [f"{small[k] / MIB:.0f} → {large[k] / MIB:.0f}" for k in ("touched", "peak")]
            print_row([what, f"{count:,}", f"{large['seconds'] / small['seconds']:.1f}×", *sizes])


if __name__ == "__main__":
    main()
