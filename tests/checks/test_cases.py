"""Each bug in cases/ is found at its lines, and its fix is clean. case.cuh gives the format."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent / "cases"
BUILDS = {"optimised": ("-g", "-lineinfo"), "debug": ("-g", "-G")}
HEADING = re.compile(r"// case (\w+): ([\w-]+)( -G| -O)?( \+\w+)?(?: \| (.*))?")
ONLY_BUILD = {" -G": "debug", " -O": "optimised"}
FINDINGS_EXIT = 66
ARCHITECTURES = {"tensor_memory.cu": "100a"}


@dataclass
class Case:
    source: Path
    name: str
    kind: str
    only_build: str | None
    options: list[str]
    text: str
    lines: set[int]
    fix: str = ""


def read_cases():
    cases = {}
    for source in sorted(FOLDER.glob("*.cu")):
        for number, line in enumerate(source.read_text().splitlines(), 1):
            if heading := HEADING.fullmatch(line):
                name, kind, build, added, text = heading.groups()
                options = [f"--checks={added.strip()}"] if added else []
                case = cases[name] = Case(
                    source, name, kind, ONLY_BUILD.get(build), options, text or "", set()
                )
            elif line.startswith("// fix: "):
                case.fix = line.removeprefix("// fix: ")
            elif line.endswith("// here"):
                case.lines.add(number)
    return cases


CASES = read_cases()


@pytest.fixture
def check(warpstep, nvcc, tmp_path):
    def run(name, *options, build="optimised", fixed=False, verb="check", by_default=False):
        options = options if by_default else (*CASES[name].options, *options)
        source = CASES[name].source
        code = f"compute_{ARCHITECTURES.get(source.name, '90a')}"
        program = nvcc(source, "-std=c++17", f"-gencode=arch={code},code={code}", *BUILDS[build])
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
        if case.only_build in (None, build)
    ]


@pytest.mark.parametrize(
    ("name", "build"), in_each_build(case for case in CASES.values() if case.kind != "none")
)
def test_bug_is_found(check, name, build):
    case = CASES[name]
    findings = check(name, build=build)
    assert {finding["kind"] for finding in findings} == {case.kind}, findings
    assert len(findings) == 1, findings
    [finding] = findings
    assert case.text in finding["message"], finding
    assert case.lines <= lines_of(finding, case.source), finding
    assert case.fix, "the case must say what its advice names"
    assert case.fix in finding["fix"], finding


@pytest.mark.parametrize("name", [case.name for case in CASES.values() if case.options])
def test_added_checks_are_off_by_default(check, name):
    assert check(name, by_default=True) == []


@pytest.mark.parametrize(("name", "build"), in_each_build(CASES.values()))
def test_correct_code_is_clean(check, name, build):
    assert check(name, build=build, fixed=True) == []


@pytest.mark.parametrize("name", CASES)
def test_correct_code_is_clean_under_another_schedule(check, name):
    assert check(name, "--seed", 3, fixed=True) == []


@pytest.mark.parametrize("seed", [1, 2, 3, 4])
@pytest.mark.parametrize("name", ["peer_ends_during_multicast", "peer_ends_during_async_store"])
def test_a_copy_that_lands_early_still_races_with_the_end(check, name, seed):
    [finding] = check(name, "--seed", seed)
    assert CASES[name].text in finding["message"]


def test_run_finds_a_polling_deadlock(check):
    assert [finding["kind"] for finding in check("growing_pause", verb="run")] == ["deadlock"]


@pytest.mark.parametrize("name", ["readers_stop_arriving", "too_many_registers"])
def test_run_explains_a_stall_as_check_does(check, name):
    assert check(name, verb="run") == check(name)


def test_a_capture_remembers_the_checks_that_were_added(check, warpstep, tmp_path):
    capture = tmp_path / "bug.capture"
    check("roles_meet_at_a_number", "--record", capture)
    assert warpstep("check", capture).returncode == FINDINGS_EXIT
    assert warpstep("check", "--checks=all", capture).returncode == 0


def test_a_stall_names_who_came_and_who_was_expected(check):
    [finding] = check("readers_stop_arriving")
    threads = {place["role"]: place.get("thread") for place in finding["locations"]}
    assert threads["30 arrivals made"] == [0, 0, 0]
    assert threads["2 arrivals expected, as in phase 0,"] == [30, 0, 0]


def test_a_race_between_streams_names_them_and_their_launches(check):
    [finding] = check("earlier_kernel_of_a_stream")
    source = CASES["earlier_kernel_of_a_stream"].source
    text = source.read_text().splitlines()
    launches = {
        place["role"].rpartition(" in ")[2]: text[place["line"] - 1]
        for place in reversed(finding["locations"])
        if place["role"].startswith("launched") and Path(place["file"]).name == source.name
    }
    assert len(launches) == 2
    for stream, line in launches.items():
        assert stream in finding["message"]
        assert "<<<" in line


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
        if place.get("role", "").endswith("earlier read")
        and line["writer"] in lines_of(finding, source)
    }
    assert earlier.keys() == {line["first reader"], line["second reader"]}
    assert earlier[line["first reader"]]["kernel"] == "gather"
    assert "thread" not in earlier[line["first reader"]]
