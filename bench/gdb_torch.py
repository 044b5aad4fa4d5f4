#!/usr/bin/env python3
"""What warpstep itself has spent when gdb stops in a kernel that is given a PyTorch tensor."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import NVCC, build, executable, parser_for, print_heading, print_row

KERNEL = """
__global__ void twice(float* values) { values[threadIdx.x] *= 2; }
extern "C" void launch(float* values) { twice<<<1, 32>>>(values); }
"""
SCRIPT = """
import ctypes, sys, torch
values = torch.arange(32.0).cuda()
ctypes.CDLL(sys.argv[1]).launch(ctypes.c_void_p(values.data_ptr()))
torch.cuda.synchronize()
"""


def usage_of(process: int) -> tuple[float, float]:
    """CPU-seconds and the peak of resident MiB, without its children's."""
    fields = Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()
    peak = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK"), int(peak[0]) / 1024


def usage_at_breakpoint(warpstep: str, python: str, library: str) -> tuple[float, float]:
    commands = ["--ex=break twice", "--ex=continue", "--ex=print values[3]"]
    command = [warpstep, "gdb", *commands, "--", python, "-c", SCRIPT, library]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as run:
        assert run.stdout is not None
        answer = next((line for line in run.stdout if line.startswith("$1")), "")
        usage = usage_of(run.pid) if answer == "$1 = 3\n" else None
        run.communicate("kill\nquit\n")
    return usage or sys.exit("gdb did not stop in the kernel")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--python", type=executable, default="python3", help="one with PyTorch")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        source = Path(scratch, "twice.cu")
        source.write_text(KERNEL)
        flags = ["-g", "-G", "-shared", "-Xcompiler", "-fPIC", "-cudart", "shared"]
        library = build([*NVCC, *flags, str(source)], source.with_suffix(".so"))
        seconds, peak = usage_at_breakpoint(options.warpstep, options.python, library)
    print_heading(["CPU time", "Peak memory"])
    print_row([f"{seconds:.2f} s", f"{peak:.0f} MiB"])


if __name__ == "__main__":
    main()
