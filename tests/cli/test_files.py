"""What warpstep writes costs no input, and shows nothing to other users."""

import stat
from pathlib import Path

import pytest

from tests.cli.support import CANNOT, FINDINGS, kinds_in
from tests.support.tools import run

PRECIOUS = Path("precious")


@pytest.fixture(autouse=True)
def precious(in_empty_folder):
    PRECIOUS.write_text("what the user wrote\n")


@pytest.mark.parametrize("option", ["--report", "--record", "--trace"])
@pytest.mark.parametrize(
    "command",
    [
        '"$1" steps ./precious',
        '"$1" steps --input=precious',
        '"$1" steps <precious',
        """sh -c 'cat prec*; "$0" steps' "$1" """,
    ],
)
def test_an_input_is_not_replaced(warpstep, cases, option, command):
    done = run("sh", "-c", f'"$0" check {option} precious -- {command}', warpstep, cases)
    assert (done.returncode, "precious" in done.stderr) == (CANNOT, True)
    assert PRECIOUS.read_text() == "what the user wrote\n"


def test_nor_is_what_the_command_wrote(warpstep, cases):
    done = warpstep("check", "--report", "out", "--", "sh", "-c", '"$0" steps >out', cases)
    assert (done.returncode, Path("out").read_text()[:7]) == (CANNOT, "value 1")


def test_an_old_report_is_replaced_though_the_command_read_it(warpstep, cases):
    for case in ("clean", "race"):
        command = ["sh", "-c", 'cat precious.*; "$0" "$1"', cases, case]
        warpstep("check", "--report", "precious.json", "--", *command)
    assert kinds_in(Path("precious.json")) == ["race"]


@pytest.mark.parametrize("rest", ["zeros:4 1 1 --report precious", "out:4:precious 1 1"])
def test_a_kernels_input_is_not_replaced(warpstep, kernels, rest):
    launch = f"--kernel scale --grid 1 --block 1 --arg in:precious {rest}"
    assert warpstep("check", kernels, *launch.split()).returncode == CANNOT
    assert PRECIOUS.read_text() == "what the user wrote\n"


def test_inout_is_not_written_back_after_a_finding(warpstep, kernels):
    launch = "--kernel scale --grid 1 --block 64 --arg zeros:256 inout:precious 1 64"
    done = warpstep("check", kernels, *launch.split())
    assert (done.returncode, "precious was left as it was" in done.stderr) == (FINDINGS, True)
    assert PRECIOUS.read_text() == "what the user wrote\n"


def test_report_does_not_write_over_a_report_that_it_reads(warpstep, cases):
    warpstep("check", "--report", "r.json", "--", cases, "race")
    assert warpstep("report", "--format", "sarif", "r.json", "-o", "r.json").returncode == CANNOT
    assert kinds_in(Path("r.json")) == ["race"]


@pytest.mark.parametrize("verb", ["run", "explore --schedules 1"])
@pytest.mark.parametrize("name", ["new", "precious"])
def test_a_capture_is_its_owners_alone(warpstep, cases, verb, name):
    PRECIOUS.chmod(0o644)
    assert warpstep(*verb.split(), "--record", name, "--", cases, "steps").returncode == 0
    assert stat.S_IMODE(Path(name).stat().st_mode) == 0o600
