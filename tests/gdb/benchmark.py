"""Times the debugger: `python3 -m tests.gdb.benchmark [WARPSTEP]`, from the repository's root."""

import statistics
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tests.gdb.driver import PROGRAMS, Gdb, connected, line_of, stub
from tests.support.tools import ROOT, Compiler, find_tool, run

SOURCE = PROGRAMS / "timed.cu"
MILLION = 1 << 20
REPEATS = 5
LONG_KERNEL_SECONDS = 10


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def timed(gdb: Gdb, command: str, expected: str) -> float:
    answers: list[str] = []
    elapsed = seconds(lambda: answers.append(gdb(command)))
    if expected not in answers[0]:
        raise SystemExit(f"`{command}` answered: {answers[0]}")
    return elapsed


class Benchmark:
    def __init__(self, warpstep: Path) -> None:
        nvcc = find_tool("nvcc")
        if nvcc is None:
            raise SystemExit("nvcc is missing: run scripts/setup")
        self.warpstep = warpstep
        self.script = run(warpstep, "gdb", "--script").stdout.strip()
        self.program = Compiler(nvcc, ROOT / ".cache/test-programs")(SOURCE, "-g", "-G")

    @contextmanager
    def in_last_thread(
        self, threads: int, rounds: int, tag: str, test: str = "i == {}"
    ) -> Iterator[tuple[Gdb, float]]:
        """A gdb that has stopped in the grid's last thread, and how long `continue` took."""
        with (
            stub(self.warpstep, "debug", "--", self.program, threads, rounds) as server,
            connected("gdb", server.port, "-x", self.script, self.program) as gdb,
        ):
            gdb(f"tbreak timed.cu:{line_of(SOURCE, tag)} if {test.format(threads - 1)}")
            yield gdb, timed(gdb, "continue", "thread (63,0,0)")

    def plain_run(self) -> float:
        command = ("run", "--jobs", 1, "--", self.program, MILLION, 1)
        return seconds(lambda: run(self.warpstep, *command).check_returncode())

    def reach(self, threads: int, rounds: int = 1, test: str = "i == {}") -> float:
        with self.in_last_thread(threads, rounds, "last", test) as (_, elapsed):
            return elapsed

    def next(self, threads: int) -> float:
        with self.in_last_thread(threads, 20, "first") as (gdb, _):
            return statistics.median(timed(gdb, "next", "\t") for _ in range(40))

    def reverse_next(self) -> tuple[float, float]:
        threads, trial_rounds = 4096, 2000
        rounds = int(trial_rounds * LONG_KERNEL_SECONDS / self.reach(threads, trial_rounds))
        with self.in_last_thread(threads, rounds, "last") as (gdb, elapsed):
            return elapsed, timed(gdb, "reverse-next", "round < rounds")


def compare(name: str, measured: float, baseline_name: str, baseline: float) -> None:
    ratio = measured / baseline
    print(f"{name}: {measured:.4f} s; {baseline_name}: {baseline:.4f} s; ratio {ratio:.3f}")


def main() -> None:
    bench = Benchmark(Path(sys.argv[1] if len(sys.argv) > 1 else ROOT / "build/bin/warpstep"))
    for kind, test in (("integer", "i == {}"), ("float", "offset > {}.0 - 0.5")):
        pairs = [(bench.reach(MILLION, test=test), bench.plain_run()) for _ in range(REPEATS)]
        reach, plain = (statistics.median(column) for column in zip(*pairs, strict=True))
        compare(f"{kind} condition in the last thread of a million", reach, "run --jobs 1", plain)
    compare("next among a million threads", bench.next(MILLION), "among 64", bench.next(64))
    kernel, back = bench.reverse_next()
    compare("reverse-next at a kernel's end", back, "the kernel", kernel)


if __name__ == "__main__":
    main()
