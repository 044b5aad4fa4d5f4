"""What the benchmarks share: building their programs, running them, and printing tables."""

import argparse
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import median

HERE = Path(__file__).resolve().parent
HOST_FLAGS = ["-O2", "-mfma", "-fno-tree-vectorize", "-ffp-contract=off"]
NVCC = ["nvcc", "-std=c++17", "-arch=sm_90", "-Xcompiler", ",".join(HOST_FLAGS)]


def executable(name: str) -> str:
    """Its absolute path, since programs run in this folder."""
    path = shutil.which(name)
    if path is None:
        raise argparse.ArgumentTypeError(f"{name} is not an executable")
    return str(Path(path).absolute())


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--warpstep", type=executable, default="warpstep")
    return parser


def build(command: Sequence[str], program: Path) -> str:
    """Sources are named relative to this folder."""
    subprocess.run([*command, "-o", program], cwd=HERE, check=True)
    return str(program)


def figures(command: Sequence[str]) -> dict[str, float]:
    """Runs a program that prints `name=number` pairs."""
    done = subprocess.run(command, cwd=HERE, capture_output=True, text=True, check=False)
    pairs = re.findall(r"(\w+)=(\S+)", done.stdout)
    if done.returncode or not pairs:
        sys.exit(f"{' '.join(command)} failed: {(done.stdout + done.stderr).strip()[-200:]}")
    return {name: float(number) for name, number in pairs}


def slowdown(command: Sequence[str]) -> float:
    """Kernel time over the plain loop's time: the median of three runs."""
    runs = [figures(command) for _ in range(3)]
    return median(run["kernel_s"] / run["native_s"] for run in runs)


def print_row(cells: Iterable[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def print_heading(cells: Sequence[str]) -> None:
    print_row(cells)
    print("|---" * len(cells) + "|")
