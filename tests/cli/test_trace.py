"""--trace, against the Trace Event format's rules."""

import json
from collections import defaultdict
from pathlib import Path

TRACE = Path("trace.json")


def tracks_of(trace):
    """Each track's events by the track's name, once the file has proved well-formed."""
    names, tracks = {}, defaultdict(list)
    for event in trace["traceEvents"]:
        assert isinstance(event["name"], str)
        assert isinstance(event["args"], dict)
        track = (int(event["pid"]), int(event["tid"]))
        if event["ph"] == "M":
            names[track] = event["args"]["name"]
        else:
            assert event["ph"] in "Xi"
            tracks[track].append(event)
    for track, events in tracks.items():
        assert (track[0], 0) in names
        ends = []
        for event in sorted(events, key=lambda event: event["ts"]):
            ends = [end for end in ends if end > event["ts"]]
            ends.append(event["ts"] + event.get("dur", 0))
            assert event["ts"] <= ends[-1] == min(ends), "slices must nest"
    return {names[track]: events for track, events in tracks.items()}


def test_streams_warps_barriers_divergence_and_findings(warpstep, cases):
    traces = set()
    for _ in range(2):
        warpstep("check", "--trace", TRACE, "--", cases, "race")
        traces.add(TRACE.read_text())
    assert len(traces) == 1
    tracks = tracks_of(json.loads(traces.pop()))
    names = {track: {event["name"] for event in events} for track, events in tracks.items()}
    assert any({"memset", "racy"} <= names[track] for track in names if track.startswith("stream"))
    assert names["findings"] == {"race"}
    for warp in (0, 1):
        assert {"barrier 0", "divergence"} <= names[f"block (0,0,0) warp {warp}"]
    waits = [e for events in tracks.values() for e in events if e["name"] == "barrier 0"]
    assert len({wait["ts"] + wait["dur"] for wait in waits}) == 1


def test_a_run_that_is_cut_short_has_its_trace(warpstep, cases):
    for case, kernel in (("deadlock", "stuck"), ("fault", "racy")):
        warpstep("run", "--trace", TRACE, "--", cases, case)
        tracks = tracks_of(json.loads(TRACE.read_text()))
        assert kernel in {event["name"] for events in tracks.values() for event in events}
        assert "block (0,0,0) warp 0" in tracks


def test_size_is_bounded(warpstep, kernels):
    launch = ["--kernel", "scale", "--grid", "50000", "--block", "256", "--arg", "0", "0", "1", "0"]
    done = warpstep("run", kernels, "--trace", TRACE, *launch)
    assert "leaves out" in done.stderr
    assert TRACE.stat().st_size < 1 << 20
    trace = json.loads(TRACE.read_text())
    assert trace["otherData"]["truncated"]
    assert len(tracks_of(trace)) == 1 + 256


def test_parallel_blocks_change_neither_trace_nor_capture(warpstep, kernels, monkeypatch):
    monkeypatch.setenv("WARPSTEP_EAGER_JOBS", "1")
    # The last block writes past the end, so the capture needs what the others overwrote.
    launch = ["--kernel", "scale", "--grid", "300", "--block", "64", "--arg", "zeros:76800"]
    launch += ["out:76796:unused", "2", "19200"]
    files = []
    for jobs in (1, 3):
        options = ["--jobs", jobs, "--trace", TRACE, "--record", "capture"]
        assert warpstep("check", kernels, *options, *launch).returncode == 66
        files.append((TRACE.read_text(), Path("capture").read_bytes()))
    assert files[0] == files[1]
