"""Options, help and refusals."""

import re
from pathlib import Path

import pytest

from tests.cli.support import CANNOT
from tests.support.tools import ROOT

VERBS = ["run", "check", "explore", "debug", "gdb", "inspect", "report"]


def test_version_and_help(warpstep):
    assert re.fullmatch(r"warpstep \d+\.\d+\.\d+\n", warpstep("--version").stdout)
    done = warpstep("--help")
    assert done.returncode == 0
    assert all(f"\n  {verb} " in done.stdout for verb in VERBS)


def test_the_manual_has_every_option(warpstep):
    manual = (ROOT / "docs/commands.md").read_text()
    for verb in VERBS:
        options = re.findall(r"^  (?:-\w,)?(--[a-z-]+)", warpstep(verb, "--help").stdout, re.M)
        assert len(options) > 1
        assert [option for option in options if not re.search(f"`{option}[ `]", manual)] == []


@pytest.mark.parametrize(
    ("line", "told"),
    [
        ("", "name a verb"),
        ("walk -- true", "'walk' is not a verb"),
        ("run", "give one target"),
        ("run --nonsense -- true", "--nonsense"),
        ("run --seed -1 -- true", "--seed: expected a whole number"),
        ("run --seed 18446744073709551616 -- true", "--seed"),
        ("run --jobs 0 -- true", "--jobs"),
        ("run --timeout nan -- true", "--timeout"),
        ("run --simt lockstep -- true", "independent|stack"),
        ("run --arch 90 -- true", "sm_86"),
        ("run --port 65536 -- true", "--port"),
        ("run --switches 0-99999999999 -- true", "--switches"),
        ("check --checks races -- true", "out-of-bounds"),
        ("explore --shard 3/2 -- true", "I/N"),
        ("run --grid 1 -- true", "are for a PTX file"),
        ("run --kernel sum -- true", "add --record"),
        ("run -- ./missing", "cannot run ./missing: No such file"),
        ("run /bin/true", "warpstep run -- /bin/true"),
        ("check --report missing/r.json -- touch ran", "cannot write missing/r.json"),
        ("check --report . -- touch ran", "it is a folder"),
        ("check --report same --trace ./same -- touch ran", "named twice"),
        ("check --suppress missing -- touch ran", "cannot read missing"),
        ("report missing.json", "cannot read missing.json"),
    ],
)
def test_refusals(warpstep, line, told):
    done = warpstep(*line.split())
    assert (done.returncode, done.stdout) == (CANNOT, "")
    assert told in done.stderr
    assert not Path("ran").exists()


def test_log_shows_each_call(warpstep, cases):
    assert warpstep("run", "--", cases, "clean").stderr == ""
    logged = warpstep("run", "--log", "--", cases, "clean").stderr
    assert re.search(r"cudaMalloc.*cudaMemset.*cudaDeviceSynchronize.*cudaFree", logged, re.S)
    address = re.search(r"cudaMalloc\(\[(0x\w+)\], \d+\) = cudaSuccess", logged)[1]
    assert f"cudaFree({address}) = cudaSuccess" in logged
    logged = warpstep("run", "--log", "--", cases, "steps").stderr
    assert re.search(r"LaunchKernel\(_Z\w+, \{\d+,1,1\}, \{\d+,1,1\}, ", logged)


def test_inspect(warpstep, cases):
    assert warpstep("inspect", cases).returncode == 0
    assert warpstep("inspect", "/bin/true").returncode == 1
