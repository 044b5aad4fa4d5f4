"""The manual's recipes for spreading `explore` out, run as they are written."""

import os
import re
from pathlib import Path

import pytest

from tests.cli.support import FINDINGS, HERE
from tests.support.bulky import needs_tool
from tests.support.tools import ROOT, run

NAMESPACES = ["unshare", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]


def recipe(command):
    manual = (ROOT / "docs/reproducing.md").read_text()
    (block,) = (b for b in re.findall(r"```sh\n(.*?)```", manual, re.S) if b.startswith(command))
    return block


@pytest.mark.parametrize("scheduler", ["parallel", "sbatch"])
def test_shards_under_a_scheduler_give_what_one_run_gives(warpstep, cases, tmp_path, scheduler):
    needs_tool(scheduler)
    if scheduler == "sbatch" and run(*NAMESPACES, "true").returncode != 0:
        pytest.skip("a private Slurm needs the right to make namespaces")
    Path("program").write_text(f'#!/bin/sh\nexec "{cases}" tickets adjacent\n')
    Path("program").chmod(0o755)
    env = {"PATH": f"{warpstep.path.parent}:{os.environ['PATH']}", "HOME": str(tmp_path)}
    cluster = [*NAMESPACES, HERE / "with_slurm"] if scheduler == "sbatch" else []

    done = run(*cluster, "sh", "-c", recipe(scheduler), env=env, timeout=300)
    assert done.returncode == FINDINGS, done.stderr
    assert len(list(Path().glob("shard-*.json"))) == 4
    whole = "warpstep explore --schedules 1000 --report whole.json -- ./program"
    run(*whole.split(), env=env)
    assert Path("merged.json").read_text() == Path("whole.json").read_text()
