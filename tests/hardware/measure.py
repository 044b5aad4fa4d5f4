"""Runs the hardware probes on whichever CUDA driver is there, and prints a digest for each.

Run it from the top of the checkout, as `python3 -m tests.hardware.measure`.
On an H100, --record writes the answers that the tests compare with.
"""

import argparse
import hashlib
import os
import re
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tests.support.gpu import CudaError, Gpu

from .probes import blackwell, copies, matrix, surfaces, tensor_memory, tensors, textures, warpgroup

FAMILIES = {
    module.__name__.rpartition(".")[2]: module.probes
    for module in (blackwell, tensor_memory, copies, matrix, surfaces, tensors, textures, warpgroup)
}
ANSWERS = Path(__file__).parent / "answers"
INVALID_PTX, NEWER_PTX = 218, 222


class NativeGpu(Gpu):
    """On a GPU after sm_90, it gives each probe the target that has all of that GPU's features."""

    def launch(self, ptx: str, blocks: int, threads: int, *arguments: int | bytes) -> None:
        if (capability := self.capability()) > 90:
            ptx = re.sub(r"\.target sm_90a?", f".target sm_{capability}a", ptx)
            ptx = re.sub(r"\.version 8\.\d", f".version {9.0 if capability == 110 else 8.8}", ptx)
        super().launch(ptx, blocks, threads, *arguments)


def work(family: str, indices: list[int]) -> None:
    """Prints each probe's output. It stops at an error that may have ruined the context."""
    gpu, probes = NativeGpu(), list(FAMILIES[family]())
    for index in indices:
        try:
            print(probes[index].run(gpu).hex(), flush=True)
        except CudaError as error:
            print(f"{probes[index].name}: {error}", file=sys.stderr)
            print(f"error {error.status}", flush=True)
            if error.status not in (INVALID_PTX, NEWER_PTX):
                return


def outputs(family: str, indices: list[int]) -> dict[int, str]:
    lines: list[str] = []
    while rest := indices[len(lines) :]:
        command = [
            sys.executable,
            "-m",
            "tests.hardware.measure",
            family,
            "--worker",
            *map(str, rest),
        ]
        worker = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
        lines += worker.stdout.splitlines()
        if worker.returncode:
            lines.append(f"exit {worker.returncode}")
    return dict(zip(indices, lines, strict=True))


def digest(output: str) -> str:
    return output if " " in output else hashlib.sha256(bytes.fromhex(output)).hexdigest()[:16]


def measure(family: str, match: str, jobs: int) -> dict[str, str]:
    names = [probe.name for probe in FAMILIES[family]()]
    chosen = [index for index, name in enumerate(names) if match in name]
    with ThreadPoolExecutor(jobs) as pool:
        shares = pool.map(lambda job: outputs(family, chosen[job::jobs]), range(jobs))
        results = {index: output for share in shares for index, output in share.items()}
    return {names[index]: results[index] for index in chosen}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "families",
        nargs="*",
        metavar="FAMILY",
        help=f"of {', '.join(FAMILIES)}; by default all but the first two",
    )
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--record", action="store_true", help=f"write {ANSWERS}")
    choice.add_argument(
        "--match", default="", metavar="TEXT", help="only probes with TEXT in their name"
    )
    parser.add_argument(
        "--dump", type=Path, metavar="ZIP", help="keep every output, in hexadecimal"
    )
    parser.add_argument("--jobs", type=int, default=min(os.cpu_count() or 1, 4))
    parser.add_argument("--worker", type=int, nargs="+", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if unknown := set(options.families) - set(FAMILIES):
        parser.error(f"no such family: {', '.join(sorted(unknown))}")
    if options.worker:
        work(options.families[0], options.worker)
        return
    try:
        device = Gpu().describe()
    except (OSError, CudaError) as error:
        sys.exit(f"this needs an sm_90 GPU and its driver, or `warpstep run`: {error}")
    for family in options.families or list(FAMILIES)[2:]:
        results = measure(family, options.match, options.jobs)
        table = "".join(f"{digest(output)}\t{name}\n" for name, output in results.items())
        if options.record:
            (ANSWERS / f"{family}.txt").write_text(f"# version 1: {device}\n{table}")
        else:
            print(table, end="")
        if options.dump:
            with zipfile.ZipFile(options.dump, "a", zipfile.ZIP_DEFLATED) as archive:
                for name, output in results.items():
                    archive.writestr(f"{family}/{name}", output)


if __name__ == "__main__":
    main()
