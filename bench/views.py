#!/usr/bin/env python3
"""What --profile costs beside `run`, and how soon a page with 1,000 findings is there.

All figures are CPU time, the least of three runs. The page needs Chromium and Playwright, so run
this with .tools/bin/python.
"""

import copy
import json
import resource
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import geometric_mean

from harness import NVCC, build, executable, figures, parser_for, print_heading, print_row
from run import SETS

WORKLOADS = SETS["bench.cu"]
MOST_SLOWDOWN = 2
MOST_SECONDS = 2
FINDINGS = 1000


def kernel_seconds(warpstep: str, options: list[str], command: list[str]) -> float:
    with_pid = ["sh", "-c", 'DEVICE_PID=$$ exec "$@"', "sh"]
    return figures([*with_pid, warpstep, "run", "--jobs=1", *options, "--", *command])["kernel_s"]


def profile_slowdown(warpstep: str, scratch: Path, flag: str) -> float:
    program = build([*NVCC, flag, "bench.cu"], scratch / "bench")
    row = []
    for name in WORKLOADS:
        times = [kernel_seconds(warpstep, way, [program, name]) for way in [[], ["--profile"]] * 3]
        row.append(min(times[1::2]) / min(times[::2]))
    print_row([flag, *(f"{value:.2f}" for value in [*row, geometric_mean(row)])])
    return geometric_mean(row)


def large_report(warpstep: str, scratch: Path) -> Path:
    """A real race with its profile and source, as if each copy were in a file of its own."""
    program = build([*NVCC, "-lineinfo", "../examples/reduce.cu"], scratch / "reduce")
    file = scratch / "report.json"
    command = [warpstep, "check", "--profile", "--report", str(file), "--", program]
    subprocess.run(command, capture_output=True, check=False)
    one = json.loads(file.read_text())
    one["findings"] = one["findings"][:1]
    report = copy.deepcopy(one)
    for number in range(1, FINDINGS):
        other = json.loads(json.dumps(one).replace("reduce.cu", f"reduce{number}.cu"))
        for part in ("findings", "sources"):
            report[part] += other[part]
    file.write_text(json.dumps(report))
    return file


def writing_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run(command, check=False)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def opening_seconds(page_file: Path) -> float:
    """Of all the browser's processes, until the page has loaded and has been drawn."""
    from playwright.sync_api import sync_playwright  # noqa: PLC0415

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable("chromium"))
        session = browser.new_browser_cdp_session()

        def spent() -> float:
            processes = session.send("SystemInfo.getProcessInfo")["processInfo"]
            return float(sum(process["cpuTime"] for process in processes))

        times = []
        for _ in range(3):
            page = browser.new_page()
            page.screenshot()
            start = spent()
            page.goto(page_file.as_uri())
            page.screenshot()
            times.append(spent() - start)
            if page.locator(".finding").count() != FINDINGS:
                sys.exit("the page lacks findings")
        return min(times)


def main() -> int:
    warpstep = parser_for(__doc__).parse_args().warpstep
    with tempfile.TemporaryDirectory() as folder:
        scratch = Path(folder)
        print_heading(["--profile over run", *WORKLOADS, "geometric mean"])
        slowdown = max(profile_slowdown(warpstep, scratch, flag) for flag in ("-lineinfo", "-G"))
        page = scratch / "report.html"
        command = [warpstep, "report", str(large_report(warpstep, scratch)), "-o", str(page)]
        writing = min(writing_seconds(command) for _ in range(3))
        opening = opening_seconds(page)
        print(
            f"\n{FINDINGS} findings, {page.stat().st_size / 1e6:.1f} MB: "
            f"written in {writing:.2f} s, opened in {opening:.2f} s"
        )
    return 0 if slowdown <= MOST_SLOWDOWN and opening <= MOST_SECONDS else 1


if __name__ == "__main__":
    sys.exit(main())
