#!/usr/bin/env python3
"""Measures how the peak memory and the time of `check` grow with the device memory touched.

Each access pattern runs with each element size, at one size and at ten times that. A cell gives the
bytes of peak memory that each further byte of device memory costs, and the ratio of the CPU times.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import NVCC, build, parser_for, print_heading, print_row

PATTERNS = ["neighbours", "strided", "transposed", "stencil", "gathered", "scattered"]
ELEMENTS = {"char": 1, "short": 2, "float": 4, "double": 8, "uint4": 16}


def cost(command: list[str]) -> tuple[float, float]:
    """Peak mebibytes and CPU seconds."""
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"{' '.join(command)} failed")
    return usage.ru_maxrss / 1024, usage.ru_utime + usage.ru_stime


def growth(command: list[str], mebibytes: int) -> str:
    small_peak, small_time = cost([*command, str(mebibytes)])
    peak, time = cost([*command, str(10 * mebibytes)])
    return f"{(peak - small_peak) / (9 * mebibytes):.1f} ({time / small_time:.0f}x)"


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--patterns", nargs="+", choices=PATTERNS, default=PATTERNS)
    parser.add_argument("--mebibytes", type=int, default=4, help="the smaller size")
    args = parser.parse_args()

    print_heading(["Pattern", *(f"`{name}`" for name in ELEMENTS)])
    with tempfile.TemporaryDirectory() as scratch:
        program = build([*NVCC, "-lineinfo", "shadow.cu"], Path(scratch) / "shadow")
        check = [args.warpstep, "check", "--jobs", "1", "--", program]
        for pattern in args.patterns:
            commands = [[*check, pattern, str(size)] for size in ELEMENTS.values()]
            print_row([pattern, *(growth(command, args.mebibytes) for command in commands)])


if __name__ == "__main__":
    main()
