#!/usr/bin/env python3
"""Times a 1024-cubed cublasSgemm against OpenBLAS, with everything on one core.

It needs cuBLAS's headers and library beside nvcc.
"""

import os
import tempfile
from pathlib import Path

from harness import NVCC, build, figures, parser_for, print_heading, print_row


def main() -> None:
    args = parser_for(__doc__).parse_args()
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    print_heading(["Verb", "cublasSgemm", "OpenBLAS", "Ratio"])
    with tempfile.TemporaryDirectory() as scratch:
        program = build([*NVCC, "sgemm.cu", "-lcublas", "-lopenblas"], Path(scratch) / "sgemm")
        for verb in ("run", "check"):
            times = figures([args.warpstep, verb, "--", program])
            ours, native = times["kernel_s"], times["native_s"]
            milliseconds = [f"{1000 * each:.1f} ms" for each in (ours, native)]
            print_row([f"`{verb}`", *milliseconds, f"{ours / native:.1f}"])


if __name__ == "__main__":
    main()
