"""`check`, its report, suppressions, and `warpstep report`."""

import json
from pathlib import Path

import pytest

from tests.cli.support import CANNOT, FINDINGS, SOURCE, findings_in, kinds_in, line_of
from tests.support.tools import ROOT

REPORT = Path("report.json")


@pytest.fixture
def check(warpstep, cases):
    return lambda *options, case: warpstep(
        "check", "--report", REPORT, *options, "--", cases, *case.split()
    )


def test_a_clean_run_has_a_report_and_the_programs_status(check):
    assert check(case="clean fail").returncode == 3
    assert json.loads(REPORT.read_text()) == {"version": 1, "findings": []}


def test_a_finding_names_both_lines(check):
    done = check(case="race")
    assert done.returncode == FINDINGS
    assert "tile[63 - threadIdx.x]" in done.stderr
    assert "warpstep" not in done.stdout
    (finding,) = findings_in(REPORT)
    assert (finding["kind"], finding["kernel"]) == ("race", "racy")
    places = {(place["file"], place["line"]) for place in finding["locations"]}
    assert {(str(SOURCE), line_of(mark)) for mark in ("race write", "race read")} <= places


def test_the_report_survives_a_crash(check):
    assert check(case="race abort").returncode == FINDINGS
    assert kinds_in(REPORT) == ["race"]


def test_child_processes_gather_in_one_report_in_any_order(warpstep, cases, check):
    check(case="race")
    count = findings_in(REPORT)[0]["count"]
    reports = set()
    for script in ('"$0" race; "$0" leak; "$0" race', '"$0" leak & "$0" race & "$0" race; wait'):
        warpstep("check", "--report", REPORT, "--", "sh", "-c", script, cases)
        reports.add(REPORT.read_text())
    assert len(reports) == 1
    assert {f["kind"]: f["count"] for f in findings_in(REPORT)} == {"race": 2 * count, "leak": 1}


@pytest.mark.parametrize(
    ("kinds", "found"), [("-leak", ["race"]), ("leak,deadlock", ["leak"]), ("-leak,-race", [])]
)
def test_checks(check, kinds, found):
    check("--checks", kinds, case="race leak")
    assert kinds_in(REPORT) == found


@pytest.mark.parametrize(
    ("rule", "found"),
    [
        ("race", ["leak"]),
        ("*", []),
        ("* kernel=rac*  # why", ["leak"]),
        ("race kernel=other", ["race", "leak"]),
        (f"race at=cases.cu:{line_of('race write')}", ["leak"]),
        ("race at=cases.cu:1-5", ["race", "leak"]),
        ("race at=ases.cu", ["race", "leak"]),
        ('leak at="cli/*.cu" function=zeros', ["race"]),
        ("same-value-race", ["race", "leak"]),
    ],
)
def test_suppressions(check, rule, found):
    Path("rules").write_bytes(f"\ufeffversion 1\r\n\r\n# comment\r\n{rule}\r\n".encode())
    done = check("--suppress", "rules", case="race leak")
    assert kinds_in(REPORT) == found
    assert done.returncode == (FINDINGS if found else 0)


@pytest.mark.parametrize(
    "rule", ["races", "race kernel", "race line=3", "race at=a.cu:x", 'race at="a', "version 2"]
)
def test_a_malformed_suppression_is_refused_with_its_line(check, rule):
    Path("rules").write_text(f"leak\n\n{rule}\n")
    done = check("--suppress", "rules", case="ready")
    assert (done.returncode, done.stdout) == (CANNOT, "")
    assert "rules:3: " in done.stderr


def test_report_gives_back_what_it_read(warpstep, check):
    check(case="race overrun leak")
    done = warpstep("report", "--format", "json", REPORT)
    assert (done.returncode, done.stdout) == (FINDINGS, REPORT.read_text())
    assert f"cases.cu:{line_of('overrun')}" in warpstep("report", REPORT).stdout


def test_sarif(warpstep, check, tmp_path):
    check(case="race")
    warpstep("report", tmp_path / REPORT, "-o", tmp_path / "out.sarif", cwd=ROOT)
    (run,) = json.loads(Path("out.sarif").read_text())["runs"]
    (result,) = run["results"]
    assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"] == "race"
    places = [p["physicalLocation"] for p in result["locations"] + result["relatedLocations"]]
    assert {place["artifactLocation"]["uri"] for place in places} == {"tests/cli/cases.cu"}
    lines = {place["region"]["startLine"] for place in places}
    assert lines == {line_of("race write"), line_of("race read")}


def test_users_text_stays_text(warpstep):
    message = 'a "b" \\ <c> {0} \x1b[2J é'
    finding = {"kind": "leak", "message": message, "locations": [{"file": "/a b#é.cu", "line": 0}]}
    REPORT.write_text(json.dumps({"version": 1, "findings": [finding]}))
    assert "\x1b" not in warpstep("report", REPORT).stdout
    sarif = json.loads(warpstep("report", "--format", "sarif", REPORT).stdout)
    (result,) = sarif["runs"][0]["results"]
    assert result["message"]["text"] == message
    assert result["locations"][0]["physicalLocation"] == {
        "artifactLocation": {"uri": "file:///a%20b%23%C3%A9.cu"}
    }


@pytest.mark.parametrize(
    ("text", "told"),
    [
        ("", "parse error"),
        ('{"version": 1, "findings": [', "parse error"),
        ("[" * 100_000, "nested too deeply"),
        ("{}", "lacks"),
        ('{"version": 2, "findings": []}', "newer warpstep"),
        ('{"version": 1, "findings": [{"kind": "race", "locations": 3}]}', '"locations"'),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_report_is_refused_and_the_output_kept(warpstep, text, told):
    REPORT.write_text(text)
    Path("out").write_text("old")
    done = warpstep("report", REPORT, "-o", "out")
    assert done.returncode == CANNOT
    assert told in done.stderr
    assert Path("out").read_text() == "old"
