"""Compares what gdb shows of a `__host__ __device__` program's variables on its two sides.

Usage: python3 -m tests.gdb.both_sides.compare [--warpstep PROGRAM] FILE.cu|SEED ...

The program must call its functions on the host with the inputs that its threads get, in the order
of the threads. The host's values are the true ones. A number stands for a random program.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tests.gdb.both_sides.random_program import random_program
from tests.support.tools import ROOT, Compiler, find_tool, run

ABSENT = "<optimized out>"
NVCC_FLAGS = (
    "-g",
    "-G",
    "-w",
    "-std=c++17",
    "-fmad=false",
    "-Xcompiler",
    "-ftrivial-auto-var-init=pattern",
)


@dataclass
class Tally:
    values: int = 0
    unavailable: list[str] = field(default_factory=list)
    wrong: list[str] = field(default_factory=list)
    # Those that one side reaches more often than the other.
    skipped_lines: int = 0

    def __str__(self) -> str:
        share = len(self.unavailable) / max(self.values, 1)
        return (
            f"{self.values} values, {len(self.wrong)} wrong, {len(self.unavailable)} unavailable "
            f"({share:.1%}); {self.skipped_lines} lines skipped"
        )


def agrees(truth: Any, shown: Any) -> bool:
    if truth is None or shown == ABSENT:
        return True
    if isinstance(truth, dict) and isinstance(shown, dict):
        return all(agrees(truth[name], shown.get(name, "missing")) for name in truth)
    if isinstance(truth, list) and isinstance(shown, list):
        return len(truth) == len(shown) and all(map(agrees, truth, shown))
    return bool(truth == shown)


def compare_frames(host: list[Any], device: list[Any], where: str, tally: Tally) -> None:
    for depth, (true_frame, frame) in enumerate(zip(host, device, strict=False)):
        if true_frame["line"] != frame["line"]:
            return
        for name, truth in true_frame["variables"].items():
            if truth is None or truth == ABSENT:
                continue
            shown = frame["variables"].get(name, ABSENT)
            place = f"{where}, frame {depth} at line {frame['line']}: {name}"
            tally.values += 1
            if not agrees(truth, shown):
                tally.wrong.append(f"{place} is {truth}, not {shown}")
            elif ABSENT in str(shown):
                tally.unavailable.append(place)


def compare(
    warpstep: Path,
    command: list[Path],
    source: Path,
    backwards: bool = False,
    tally: Tally | None = None,
) -> Tally:
    """Going backwards starts at the line that ends in `// @end`.

    A program whose host side gdb cannot see writes those values itself, beside the output.
    """
    with tempfile.TemporaryDirectory() as folder:
        output = Path(folder) / "values.json"
        settings = {"source": str(source), "output": str(output), "backwards": backwards}
        script = Path(__file__).with_name("record.py")
        done = run(
            warpstep,
            *("gdb", "--batch", "--ex", f"source {script}", "--"),
            *command,
            timeout=600,
            env={"BOTH_SIDES": json.dumps(settings)},
        )
        if not output.exists():
            raise RuntimeError(done.stdout[-2000:] + done.stderr[-2000:])
        sides = json.loads(output.read_text(encoding="utf-8"))
        if "host" not in sides:
            sides["host"] = json.loads(Path(f"{output}.host").read_text(encoding="utf-8"))
    tally = tally or Tally()
    for side in ("device", "backwards") if backwards else ("device",):
        for line, arrivals in sides["host"].items():
            others = sides[side].get(line, [])
            if len(others) != len(arrivals):
                tally.skipped_lines += 1
                continue
            for count, (host, device) in enumerate(zip(arrivals, others, strict=True)):
                compare_frames(host, device, f"{side}, line {line}, arrival {count}", tally)
    return tally


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("programs", nargs="+")
    parser.add_argument("--warpstep", type=Path, default=ROOT / "build/bin/warpstep")
    parser.add_argument("--unavailable", action="store_true", help="list those values too")
    arguments = parser.parse_args()
    nvcc = Compiler(find_tool("nvcc") or Path("nvcc"), ROOT / ".cache/test-programs")
    wrong = 0
    for name in arguments.programs:
        source = Path(name).resolve()
        if name.isdigit():
            source = ROOT / f".cache/random_{name}.cu"
            source.parent.mkdir(exist_ok=True)
            source.write_text(random_program(int(name)), encoding="utf-8")
        tally = compare(arguments.warpstep, [nvcc(source, *NVCC_FLAGS)], source)
        print(
            *tally.wrong,
            *(tally.unavailable if arguments.unavailable else []),
            f"{source}: {tally}",
            sep="\n",
        )
        wrong += len(tally.wrong)
    return 1 if wrong else 0


if __name__ == "__main__":
    sys.exit(main())
