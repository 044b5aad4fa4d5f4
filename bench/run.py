#!/usr/bin/env python3
"""Times a set of six workloads under each engine, side by side in one run.

Each figure is kernel time over the time of a plain one-thread C++ loop (-O2, not vectorised)
doing the same job in the same process: lower is better. The median of three runs is kept.
Every engine uses one thread unless its name says otherwise.
`sanitizer-*` need a GPU. The OpenCL peers have only the regular set, and need:
apt-get install oclgrind pocl-opencl-icd ocl-icd-opencl-dev
"""

import operator
import re
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from harness import HOST_FLAGS, NVCC, build, parser_for, print_heading, print_row, slowdown

# source: its workloads
SETS = {
    "bench.cu": ["saxpy", "matmul", "reduce", "mandelbrot", "histogram", "spmv"],
    "irregular.cu": ["match", "primes", "matrices", "heat", "rows", "quantize"],
}
BUILDS = {
    "cuda": [*NVCC, "-lineinfo", "{source}"],
    "cuda-G": [*NVCC, "-G", "{source}"],
    "opencl": ["g++", "-std=c++17", *HOST_FLAGS, "bench_opencl.cpp", "-lOpenCL"],
}
# name: (build, share of the full work, launcher)
ENGINES = {
    "run": ("cuda", 1, "{warpstep} run --jobs 1 --"),
    "run-2-jobs": ("cuda", 1, "{warpstep} run --jobs 2 --"),
    "run-all-jobs": ("cuda", 1, "{warpstep} run --"),
    "run-G": ("cuda-G", 1, "{warpstep} run --jobs 1 --"),
    "check": ("cuda", 1, "{warpstep} check --jobs 1 --"),
    "check-all-jobs": ("cuda", 1, "{warpstep} check --"),
    "sanitizer-race": ("cuda", 1, "compute-sanitizer --tool racecheck"),
    "sanitizer-memory": ("cuda", 1, "compute-sanitizer --tool memcheck"),
    "oclgrind": ("opencl", 1 / 128, "oclgrind --num-threads 1"),
    "oclgrind-check": ("opencl", 1 / 128, "oclgrind --num-threads 1 --data-races"),
    "pocl": ("opencl", 1, "env WARM_UP=1 POCL_MAX_PTHREAD_COUNT=1 POCL_CPU_MAX_CU_COUNT=1"),
}


def main() -> int:
    parser = parser_for(__doc__)
    parser.add_argument("engines", nargs="+", choices=ENGINES)
    parser.add_argument("--set", choices=SETS, default="bench.cu")
    parser.add_argument("--work", type=float, default=1)
    parser.add_argument(
        "--want",
        action="append",
        default=[],
        metavar="RULE",
        help="a rule on the geometric means, as 'run<=3' or 'oclgrind/run>=200'",
    )
    args = parser.parse_args()

    means = {}
    print_heading(["Engine", *SETS[args.set], "geometric mean"])
    with tempfile.TemporaryDirectory() as scratch:
        for engine in args.engines:
            kind, share, launcher = ENGINES[engine]
            program = Path(scratch, kind)
            if not program.exists():
                build([word.format(source=args.set) for word in BUILDS[kind]], program)
            command = [word.format(warpstep=args.warpstep) for word in launcher.split()]
            work = str(share * args.work)
            row = [slowdown([*command, str(program), name, work]) for name in SETS[args.set]]
            means[engine] = geometric_mean(row)
            print_row([engine, *(f"{value:.2f}" for value in [*row, means[engine]])])

    verdicts = []
    for rule in args.want:
        left, relation, bound = re.split("(<=|>=)", rule)
        top, _, bottom = left.partition("/")
        value = means[top] / (means[bottom] if bottom else 1)
        holds = {"<=": operator.le, ">=": operator.ge}[relation](value, float(bound))
        verdicts.append((holds, f"{left} = {value:.2f} (want {relation} {bound})"))
    print("; ".join(text for _, text in verdicts))
    return 0 if all(holds for holds, _ in verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
