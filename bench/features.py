#!/usr/bin/env python3
"""Times kernels that each lean on one feature of the GPU.

Each figure is kernel time over the time of a plain one-thread C++ loop (-O2, not vectorised)
doing the same job in the same process: lower is better. The median of three runs is kept.
"""

import tempfile
from pathlib import Path

from harness import NVCC, build, parser_for, print_heading, print_row, slowdown

# name: (source, what the kernel does, what the plain loop does)
WORKLOADS = {
    "wmma-f16": ("features", "512³ matrix product on tensor cores", "In `float`"),
    "wmma-s8": ("features", "The same of 8-bit integers", "In `int`"),
    "wmma-f64": ("features", "The same of doubles", "In `double`"),
    "half": ("features", "32-tap filter by `__hfma2`", "In `float`"),
    "double": ("features", "Potentials of 4,096 bodies", "The same code"),
    "shuffle": ("features", "Bitonic sort and scan in each warp", "`std::sort` and a sum"),
    "calls": ("features", "Direct, indirect and recursive calls", "The same code"),
    "texture": ("features", "Bilinear enlargement by `tex2D`", "In `float`"),
    "sort": ("sort", "`thrust::sort` of 2²⁰ keys", "`std::sort`"),
}


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--verbs", nargs="+", choices=["run", "check"], default=["run"])
    parser.add_argument("--only", nargs="+", choices=WORKLOADS, default=list(WORKLOADS))
    args = parser.parse_args()

    print_heading(["Workload", "Kernel", "Plain loop", *(f"`{verb}`" for verb in args.verbs)])
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.only:
            source, kernel, loop = WORKLOADS[name]
            program = Path(scratch, source)
            if not program.exists():
                build([*NVCC, "-lineinfo", f"{source}.cu"], program)
            row = [
                slowdown([args.warpstep, verb, "--jobs", "1", "--", str(program), name])
                for verb in args.verbs
            ]
            print_row([name, kernel, loop, *(f"{value:.2f}" for value in row)])


if __name__ == "__main__":
    main()
