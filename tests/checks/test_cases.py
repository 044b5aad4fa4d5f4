"""Each bug in cases/ is found at its lines, and its fix is clean. case.cuh gives the format."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent / "cases"
BUILDS = {"optimised": ("-g", "-lineinfo"), "debug": ("-g", "-G")}
HEADING = re.compile(r"// case (\w+): ([\w-]+)( -G)?(?: \| (.*))?")
FINDINGS_EXIT = 66


@dataclass
class Case:
    source: Path
    name: str
    kind: str
    only_debug: bool
    text: str
    lines: set[int]


def read_cases():
    cases = {}
    for source in sorted(FOLDER.glob("*.cu")):
        for number, line in enumerate(source.read_text().splitlines(), 1):
            if heading := HEADING.fullmatch(line):
                name, kind, only_debug, text = heading.groups()
                case = cases[name] = Case(source, name, kind, bool(only_debug), text or "", set())
            elif line.endswith("// here"):
                case.lines.add(number)
    return cases


CASES = read_cases()


@pytest.fixture
def check(warpstep, nvcc, tmp_path):
    def run(name, *options, build="optimised", fixed=False, verb="check"):
        program = nvcc(CASES[name].source, "-std=c++17", "-arch=compute_90", *BUILDS[build])
        report = tmp_path / "report.json"
        arguments = [name, "fixed"] if fixed else [name]
        done = warpstep(verb, "--report", report, *options, "--", program, *arguments, timeout=60)
        findings = json.loads(report.read_text())["findings"]
        assert done.returncode == (FINDINGS_EXIT if findings else 0), done.stderr
        return findings

    return run


def lines_of(finding, source):
    places = finding["locations"]
    return {place["line"] for place in places if Path(place.get("file", "")).name == source.name}


def in_each_build(cases):
    return [
        (case.name, build)
        for case in cases
        for build in BUILDS
        if build == "debug" or not case.only_debug
    ]


@pytest.mark.parametrize(
    ("name", "build"), in_each_build(case for case in CASES.values() if case.kind != "none")
)
def test_bug_is_found(check, name, build):
    case = CASES[name]
    findings = check(name, build=build)
    assert {finding["kind"] for finding in findings} == {case.kind}, findings
    assert len(findings) <= 2, findings
    assert any(
        case.text in finding["message"] and case.lines <= lines_of(finding, case.source)
        for finding in findings
    ), findings


@pytest.mark.parametrize(("name", "build"), in_each_build(CASES.values()))
def test_correct_code_is_clean(check, name, build):
    assert check(name, build=build, fixed=True) == []


@pytest.mark.parametrize("name", CASES)
def test_correct_code_is_clean_under_another_schedule(check, name):
    assert check(name, "--seed", 3, fixed=True) == []


def test_run_finds_a_polling_deadlock(check):
    assert [finding["kind"] for finding in check("growing_pause", verb="run")] == ["deadlock"]


def test_repeats_fold_into_a_count(check):
    assert [finding["count"] for finding in check("leak_unless_reset")] == [3]


def test_same_value_races_can_be_left_out(check):
    assert check("same_value", "--checks=-same-value-race") == []
    assert check("one_address_in_one_store", "--checks=-same-value-race") != []


@pytest.mark.parametrize("name", CASES)
def test_parallel_blocks_change_no_finding(check, monkeypatch, name):
    serial = check(name, "--jobs", 1)
    monkeypatch.setenv("WARPSTEP_EAGER_JOBS", "1")
    assert check(name, "--jobs", 3) == serial


def test_a_history_that_forgets_threads_keeps_its_races(warpstep, nvcc, tmp_path):
    source = FOLDER.parent / "scattered_bytes.cu"
    numbered = enumerate(source.read_text().splitlines(), 1)
    line = {text.rpartition("// ")[2]: number for number, text in numbered}
    report = tmp_path / "report.json"
    warpstep("check", "--report", report, "--", nvcc(source, "-lineinfo"), timeout=120)
    earlier = {
        place["line"]: place
        for finding in json.loads(report.read_text())["findings"]
        for place in finding["locations"]
        if place.get("role") == "earlier read" and line["writer"] in lines_of(finding, source)
    }
    assert earlier.keys() == {line["first reader"], line["second reader"]}
    assert earlier[line["first reader"]]["kernel"] == "gather"
    assert "thread" not in earlier[line["first reader"]]
