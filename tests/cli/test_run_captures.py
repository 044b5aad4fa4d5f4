"""Captures of a whole run."""

import json
import struct
from pathlib import Path

import pytest

from tests.cli.support import CANNOT, FINDINGS, HERE, batch, findings_in, kinds_in
from tests.support.tools import run

CAPTURE, FIRST, SECOND = Path("bug.capture"), Path("first.json"), Path("second.json")
SOURCE = HERE / "runs.cu"
VERSION_2 = HERE / "data/version2.capture"
BLOBS = ("ptx", "text", "arguments", "runs", "unwritten", "payload")


@pytest.fixture(scope="session")
def runs(nvcc):
    return nvcc(SOURCE, "-g", "-G")


def content_of(capture):
    Path("content.zst").write_bytes(capture.read_bytes()[12:])
    assert run("zstd", "-qdf", "content.zst").returncode == 0
    return Path("content").read_bytes()


def records_of(capture):
    """As the manual describes them: each with its blobs."""
    content, records = content_of(capture), []
    while content:
        end = 8 + struct.unpack_from("<Q", content)[0]
        record = json.loads(content[8:end])
        size = sum(record.get(name, 0) for name in BLOBS)
        records.append((record, content[end : end + size]))
        content = content[end + size :]
    return records


def write_records(records):
    texts = [(json.dumps(record).encode(), blobs) for record, blobs in records]
    Path("content").write_bytes(b"".join(struct.pack("<Q", len(t)) + t + b for t, b in texts))
    assert run("zstd", "-qf", "content").returncode == 0
    CAPTURE.write_bytes(VERSION_2.read_bytes()[:12] + Path("content.zst").read_bytes())


@pytest.mark.parametrize(
    ("case", "seed"),
    [("streams", 0), ("streams", 2), ("copy", 0), ("host", 0), ("freed", 1), ("leak", 0)],
)
def test_it_repeats_what_one_launch_cannot(warpstep, runs, case, seed):
    options = ["--seed", str(seed), "--record", CAPTURE, "--report", FIRST]
    assert "recorded the whole run" in warpstep("check", *options, "--", runs, case).stderr
    assert warpstep("check", CAPTURE, "--report", SECOND).returncode == FINDINGS
    assert findings_in(SECOND) == findings_in(FIRST)


@pytest.mark.parametrize("seed", [0, 1, 2, 3])
def test_the_hosts_own_writes_come_in_their_place_under_any_seed(warpstep, runs, seed):
    cases = ["managed", "handshake", "count"]
    warpstep("run", "--record", CAPTURE, "--launch", "all", "--", runs, *cases)
    done = warpstep("check", "--seed", str(seed), CAPTURE)
    assert (done.returncode, done.stdout) == (0, "told 3\ntold 4\nshaken 20\ncounted 3 6\n")


@pytest.mark.parametrize(("case", "version"), [("overrun", 1), ("streams", 2)])
def test_memory_that_no_kernel_can_reach_stays_out(warpstep, runs, case, version):
    warpstep("check", "--record", CAPTURE, "--", runs, case)
    assert CAPTURE.read_bytes()[8] == version
    assert b"topsecret" not in content_of(CAPTURE)
    assert CAPTURE.stat().st_mode & 0o077 == 0


def test_gdb_travels_through_it(warpstep):
    commands = ["continue", "cuda other-access", "bt", "cuda history out[0]", "run", "bt"]
    done = warpstep("gdb", "--check", VERSION_2, *batch(*commands), env={"TMPDIR": "."})
    assert "The race's other access comes next" in done.stdout + done.stderr
    assert "a fill at runs.cu:34  0" in done.stdout
    assert "Launch of" not in done.stdout + done.stderr
    assert [line.split()[3] for line in done.stdout.splitlines() if line.startswith("#0")] == [
        "produce",
        "consume",
    ]
    assert list(Path().iterdir()) == []


def test_version_2_still_runs(warpstep):
    for verb in ("check", "explore"):
        assert warpstep(verb, VERSION_2, "--report", FIRST, env={"PATH": ""}).returncode == FINDINGS
        assert kinds_in(FIRST) == ["race"]


def test_a_damaged_one_is_refused(warpstep):
    good = VERSION_2.read_bytes()
    flipped = good[:900] + bytes([good[900] ^ 1]) + good[901:]
    for bad in (good[: len(good) // 2], good[:-1], flipped):
        CAPTURE.write_bytes(bad)
        done = warpstep("check", CAPTURE)
        assert (done.returncode, "truncated or damaged" in done.stderr) == (CANNOT, True)


def test_no_number_in_a_step_crashes_it(warpstep):
    records = records_of(VERSION_2)
    seen = set()
    for record, _ in records:
        for name, old in record.items():
            kind = (record.get("step"), record.get("action"), name)
            if "step" not in record or type(old) is not int or name in BLOBS or kind in seen:
                continue
            seen.add(kind)
            record[name] = (old + 4097, 2**64 - 8, 2**31)[len(seen) % 3]
            write_records(records)
            done = warpstep.capped("check", CAPTURE)
            assert done.returncode in (0, 1, FINDINGS, CANNOT), (record, done.stderr)
            record[name] = old
    assert len(seen) > 30


def test_a_run_that_outgrows_its_room_keeps_the_old_file(warpstep, runs):
    CAPTURE.write_text("old")
    no_room = ["--history-memory", "0", "--record", CAPTURE]
    done = warpstep("check", *no_room, "--", runs, "streams")
    assert done.returncode == FINDINGS
    assert "raise --history-memory" in done.stderr
    assert [path.read_text() for path in Path().iterdir()] == ["old"]
