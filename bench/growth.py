#!/usr/bin/env python3
"""Shows how time and warpstep's peak memory grow at ten times the work.

Each figure is the median of several runs. The two sizes take turns, so drift hits both alike.
"""

import tempfile
from pathlib import Path
from statistics import median

from harness import NVCC, build, figures, parser_for, print_heading, print_row

# name: (what is counted, the smaller count)
WORKLOADS = {
    "threads": ("Threads of a grid that touches no memory", 12_800_000),
    "elements": ("Words that one grid writes and another reads", 12_800_000),
    "lock": ("Blocks that take one lock", 20_000),
    "pipeline": ("Stages of a pipeline of bulk copies in a cluster", 2_000),
    "launches": ("Launches", 20_000),
    "awaited-launches": ("Launches, each waited for", 10_000),
    "allocations": ("Live allocations of 4 KiB", 5_000),
    "brief-allocations": ("Allocations, each used and freed", 10_000),
    "sparse": ("Live zeroed allocations of 256 MiB, with one word used", 20),
    "managed": ("Live managed allocations, each used", 2_000),
    "streams": ("Streams, each waiting for the last", 5_000),
    "blocking-streams": ("Launches, in new streams and the default one by turns", 10_000),
    "unordered-streams": ("Unordered streams that read one word", 2_000),
    "brief-streams": ("Streams, each used, waited for and destroyed", 10_000),
    "nodes": ("Nodes of a captured graph", 10_000),
    "unordered-nodes": ("Unordered nodes of a graph", 2_000),
}
WITH_OWN_PID = ["sh", "-c", 'exec "$@" $$', "sh"]
MIB = 1 << 20


def medians(runs: list[dict[str, float]]) -> dict[str, float]:
    return {key: median(run[key] for run in runs) for key in runs[0]}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--verb", choices=["run", "check"], default="check")
    parser.add_argument("--runs", type=int, default=11)
    args = parser.parse_args()
    print_heading(["Work", "Count", "Time at 10×", "Touched, MiB", "Peak, MiB"])
    with tempfile.TemporaryDirectory() as scratch:
        program = build([*NVCC, "growth.cu"], Path(scratch, "growth"))
        for name, (what, count) in WORKLOADS.items():
            command = [*WITH_OWN_PID, args.warpstep, args.verb, "--jobs", "1", "--", program, name]
            runs = [figures([*command, str(size)]) for size in [count, 10 * count] * args.runs]
            small, large = medians(runs[0::2]), medians(runs[1::2])
            sizes = [f"{small[k] / MIB:.0f} → {large[k] / MIB:.0f}" for k in ("touched", "peak")]
            print_row([what, f"{count:,}", f"{large['seconds'] / small['seconds']:.1f}×", *sizes])


if __name__ == "__main__":
    main()
