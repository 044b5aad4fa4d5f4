"""What warpstep does to any Python: its frames in findings, and the hook at its start."""

import json
import os
import sys

import pytest

from tests.support.bulky import needs_tool
from tests.support.tools import ROOT

SCRIPT = """\
import ctypes
driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
driver.cuInit(0)
driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
driver.cuCtxSetCurrent(context)
def größe(_):
    driver.cuMemFree_v2(ctypes.c_uint64(4096))
class Owner:
    def __init__(self):
        list(map(größe, [1]))
Owner()
"""


@pytest.mark.parametrize("python", [sys.executable, f"{ROOT}/.tools/newest-gdb/bin/python3"])
def test_a_finding_shows_pythons_frames_alone(warpstep, tmp_path, python):
    script, report = tmp_path / "漢 字.py", tmp_path / "report.json"
    script.write_text(SCRIPT, encoding="utf-8")
    warpstep("check", "--report", report, "--", needs_tool(python), script)
    (finding,) = json.loads(report.read_bytes())["findings"]
    frames = [(f["function"], f["file"], f["line"]) for f in finding["locations"]]
    wanted = [("größe", 7), ("__init__", 10), ("<module>", 11)]
    assert frames.pop() == ("pytest", os.environ["PYTEST_CURRENT_TEST"], 0)
    assert frames == [(function, str(script), line) for function, line in wanted]


def test_the_users_sitecustomize_still_runs(warpstep, tmp_path):
    (tmp_path / "sitecustomize.py").write_text("print('first'); NAME = 'second'")
    program = [sys.executable, "-c", "import sitecustomize; print(sitecustomize.NAME)"]
    done = warpstep("run", "--", *program, env={"PYTHONPATH": str(tmp_path)})
    assert done.stdout == "first\nsecond\n"
