"""How slow the host is changes nothing, and a host that watches the device sees it move."""

import re

import pytest

from tests.cli.support import FINDINGS, HERE, batch, line_of
from tests.support.tools import run


def seeds_where(holds):
    return (seed for seed in range(1, 200) if holds(seed))


@pytest.mark.parametrize("host", ["tickets", "tickets_beside_a_download"])
def test_a_pause_between_two_launches_changes_nothing(warpstep, hosts, host):
    def first(seed, pause):
        return warpstep("run", "--seed", seed, "--", hosts, host, pause).stdout

    seed = next(seeds_where(lambda seed: first(seed, 0) == "first 2\n"))
    assert first(seed, 600) == "first 2\n"


def test_a_failing_seed_fails_under_gdb(warpstep, hosts):
    target = ["--", hosts, "assumes_order"]
    failing = seeds_where(
        lambda seed: "warpstep: assert:" in warpstep("check", "--seed", seed, *target).stderr
    )
    commands = batch("break cudaStreamSynchronize", "continue", "shell sleep 0.4", "continue")
    for _ in range(3):
        done = warpstep("gdb", "--seed", next(failing), *commands, *target)
        assert "SIGABRT" in done.stdout, done.stdout + done.stderr


@pytest.mark.parametrize("seed", [0, 2])
@pytest.mark.parametrize("verb", ["run", "check"])
def test_a_loop_of_queries_repeats(warpstep, hosts, verb, seed):
    runs = [(0, "--jobs=2"), (60, "--jobs=2"), (0, "--jobs=1"), (5, "--port=0")]
    (output,) = {
        warpstep(verb, option, "--seed", seed, "--", hosts, "queries", pause).stdout
        for pause, option in runs
    }
    assert re.fullmatch(r"\d queries\n", output)


@pytest.mark.parametrize("seed", [0, 3])
@pytest.mark.parametrize("pause", [0, 5])
@pytest.mark.parametrize("host", ["watches_flag", "watches_callback"])
def test_a_host_that_watches_memory_sees_the_device_move(warpstep, hosts, host, pause, seed):
    assert warpstep("run", "--seed", seed, "--", hosts, host, pause).returncode == 0


def test_also_through_a_pointer_that_warpstep_did_not_see(warpstep, hosts):
    assert warpstep("run", "--", hosts, "watches_flag_in_a_table", 5).returncode == 0


def test_a_thread_in_a_timed_wait_is_no_deadlock(warpstep, hosts):
    assert warpstep("check", "--", hosts, "stops_after_timed_wait", 3000).returncode == 0


def test_nor_is_one_that_reads_stdin(warpstep, hosts):
    script = '(sleep 3; echo) | "$0" check -- "$1" stops_after_input'
    assert run("sh", "-c", script, warpstep, hosts).returncode == 0


def test_but_one_that_waits_for_ever_is(warpstep, hosts):
    done = warpstep("check", "--", hosts, "never_stops")
    assert (done.returncode, "deadlock" in done.stderr) == (FINDINGS, True)


def host_line(mark):
    return line_of(mark, HERE / "hosts.cu")


def test_host_races_are_found_with_a_port(warpstep, hosts):
    assert warpstep("check", "--port", "0", "--", hosts, "host_race").returncode == FINDINGS
    assert warpstep("check", "--port", "0", "--", hosts, "no_host_race").returncode == 0


def test_gdb_stops_at_a_host_race_and_for_none_of_the_guards_signals(warpstep, hosts):
    done = warpstep(
        "gdb", "--check", *batch("continue", "bt", "continue"), "--", hosts, "host_race"
    )
    assert re.findall(r"received signal (\w+)", done.stdout) == ["SIGUSR1"], done.stdout
    assert re.search(rf"read_managed .*hosts.cu:{host_line('host read')}", done.stdout)
    assert "exited normally" in done.stdout


def test_host_code_steps_and_is_watched_across_a_guarded_page(warpstep, hosts):
    commands = [f"break hosts.cu:{host_line('beside')}", "continue", "watch -l managed[900]"]
    commands += ["continue", "delete", "next", "print seen", "frame"]
    done = warpstep("gdb", "--check", *batch(*commands), "--", hosts, "host_race")
    assert re.search(r"New value = 1\n.*\$1 = 1\n", done.stdout, re.S), done.stdout + done.stderr
    assert re.search(rf"#0 .*hosts.cu:{host_line('host read')}", done.stdout)
    assert "received signal" not in done.stdout
