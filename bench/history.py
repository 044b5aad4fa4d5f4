"""What history costs under gdb, and how quickly it answers, in launches that each rewrite 16 MiB.

`cuda history` lists a word that every other launch has written. `cuda origin` follows one through
half of the launches, each of which has moved it.
"""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import NVCC, build, parser_for, print_heading, print_row

# gdb's parent is warpstep's keeper. The CPU time is for a machine that is busy with other things.
MEASURE = """
import os, re, time
def field(pid, name):
    return int(re.search(name + r":\\s+(\\d+)", open(f"/proc/{pid}/status").read())[1])
warpstep = field(os.getppid(), "PPid")
def cpu():
    words = open(f"/proc/{warpstep}/stat").read().rpartition(")")[2].split()
    return (int(words[11]) + int(words[12])) / os.sysconf("SC_CLK_TCK")
def timed(name, command):
    start, used = time.monotonic(), cpu()
    lines = gdb.execute(command, to_string=True).count("\\n")
    print(f"{name}={time.monotonic() - start} {name}_cpu={cpu() - used} {name}_lines={lines}")
    print(f"peak={field(warpstep, 'VmHWM') / 1024}")
"""


def measure(warpstep: str, program: str, launches: int, keeps_history: bool) -> dict[str, float]:
    steps = {"run": "continue"}
    if keeps_history:
        steps |= {
            "history": "cuda history result[1000000]",
            "origin": "cuda origin result[1000000]",
        }
    script = Path(program).with_suffix(".py")
    script.write_text(MEASURE + "".join(f"timed{step!r}\n" for step in steps.items()))
    options = [] if keeps_history else ["--history-memory", "0"]
    commands = ["--ex", "break finished", "--ex", f"source {script}", "--ex", "info cuda kernels"]
    done = subprocess.run(
        [warpstep, "gdb", "--batch", *options, *commands, "--", program, str(launches)],
        capture_output=True,
        text=True,
        check=False,
    )
    figures = {name: float(text) for name, text in re.findall(r"(\w+)=([\d.e-]+)\s", done.stdout)}
    has_arrived = re.search(rf"\* +{launches // 2} +running", done.stdout)
    if keeps_history and not (has_arrived and figures["history_lines"] == launches // 2 + 2):
        sys.exit(f"the answers were wrong:\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return figures


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("--launches", type=int, nargs="+", default=[1000, 10000])
    parser.add_argument("--cpu-time", action="store_true", help="warpstep's, not the wall clock")
    arguments = parser.parse_args()
    suffix = "_cpu" if arguments.cpu_time else ""
    print_heading(
        ["Launches", "No history", "With it", "Ratio", "`cuda history`", "`cuda origin`", "Memory"]
    )
    with tempfile.TemporaryDirectory() as folder:
        program = build([*NVCC, "-g", "-lineinfo", "history.cu"], Path(folder) / "history")
        for launches in arguments.launches:
            bare = measure(arguments.warpstep, program, launches, False)[f"run{suffix}"]
            kept = measure(arguments.warpstep, program, launches, True)
            run, history, origin = (kept[name + suffix] for name in ("run", "history", "origin"))
            seconds = [f"{each:.2f} s" for each in (bare, run, history, origin)]
            ratio, memory = f"{run / bare:.2f}", f"{kept['peak']:.0f} MiB"
            print_row([f"{launches:,}", *seconds[:2], ratio, *seconds[2:], memory])


if __name__ == "__main__":
    main()
