#!/usr/bin/env python3
"""Times the whole run of tiny programs, and tiny launches. Each figure is a median."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from harness import NVCC, build, figures, parser_for, print_heading, print_row

# Machine code would only lengthen the build.
PTX_ONLY = ["nvcc", "-std=c++17", "-gencode", "arch=compute_90,code=compute_90"]
PROGRAMS = {
    "One launch and one copy": [],
    "With 800 more kernels, 5 MB of PTX": ["-DUNUSED_KERNELS=800"],
    "With cuRAND's tables": ["-DCURAND"],
}
LAUNCHES = {
    "Round trip over a Unix socket": "socket_s",
    "Launch": "launch_s",
    "Launch and `cudaDeviceSynchronize`": "synced_s",
}


def seconds(command: list[str], must_succeed: bool) -> float:
    start = time.perf_counter()
    status = subprocess.run(command, check=False).returncode
    if must_succeed and status:
        sys.exit(f"{' '.join(command)} failed")
    return time.perf_counter() - start


def print_start_up(launcher: list[str], scratch: Path) -> None:
    print_heading(["Program", "Alone", "Under `run`", "Ratio"])
    for name, flags in PROGRAMS.items():
        program = build([*PTX_ONLY, *flags, "tiny.cu"], scratch / "tiny")
        # Alone and without a driver, its calls fail at once.
        runs = [(seconds([program], False), seconds([*launcher, program], True)) for _ in range(51)]
        alone, served = (median(times) * 1e3 for times in zip(*runs, strict=True))
        print_row([name, f"{alone:.1f} ms", f"{served:.1f} ms", f"{served / alone:.1f}"])


def print_launches(launcher: list[str], scratch: Path) -> None:
    program = build([*NVCC, "launches.cu"], scratch / "launches")
    runs = [figures([*launcher, program]) for _ in range(5)]
    times = {key: median(run[key] for run in runs) for key in LAUNCHES.values()}
    print_heading(["Operation", "Time", "Round trips"])
    for name, key in LAUNCHES.items():
        print_row([name, f"{times[key] * 1e6:.1f} µs", f"{times[key] / times['socket_s']:.2f}"])


def main() -> None:
    launcher = [parser_for(__doc__).parse_args().warpstep, "run", "--"]
    with tempfile.TemporaryDirectory() as scratch:
        print_start_up(launcher, Path(scratch))
        print()
        print_launches(launcher, Path(scratch))


if __name__ == "__main__":
    main()
