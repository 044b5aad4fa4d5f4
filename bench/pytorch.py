#!/usr/bin/env python3
"""Times PyTorch's import with a first operator, and a small operator. Each figure is a median."""

import subprocess
import time
from statistics import median

from harness import parser_for, print_heading, print_row

FIRST = "import torch; torch.ones(8, device='cuda').sum().item()"
SMALL = """
import time, torch
x = torch.ones(8, device='cuda')
start = time.perf_counter()
for _ in range(5000):
    x = x + 1
print((time.perf_counter() - start) / 5000)
"""


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--python", default=".tools/torch/bin/python", help="one with PyTorch")
    options = parser.parse_args()
    print_heading(["Verb", "Bare import", "With a first operator", "Ratio", "A small operator"])
    for verb in "run", "check":
        launcher = [str(options.warpstep), verb, "--", options.python, "-c"]
        runs = [
            (seconds([options.python, "-c", "import torch"]), seconds([*launcher, FIRST]))
            for _ in range(7)
        ]
        bare, served = (median(side) for side in zip(*runs, strict=True))
        small = subprocess.run([*launcher, SMALL], check=True, capture_output=True).stdout
        cells = [f"{bare:.2f} s", f"{served:.2f} s", f"{served / bare:.2f}"]
        print_row([f"`{verb}`", *cells, f"{float(small) * 1e6:.0f} µs"])


if __name__ == "__main__":
    main()
