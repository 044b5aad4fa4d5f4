"""`report --format html`, opened in Chromium.

With WARPSTEP_SCREENSHOTS naming a folder, pictures of the page in both themes are left there.
"""

import json
import os
from pathlib import Path

import pytest

from tests.cli.support import FINDINGS, findings_in
from tests.support.tools import ROOT
from tests.views.support import REPORT, SOURCE, line_of

PAGE = Path("report.html")


@pytest.fixture
def show(warpstep, page):
    """Opens a report's page, which must ask for nothing else and cause no complaint."""

    def call(report=REPORT):
        warpstep("report", report, "-o", PAGE)
        events = []
        page.on("request", lambda request: events.append(request.url))
        page.on("console", lambda message: events.append(message.text))
        page.goto(PAGE.resolve().as_uri())
        assert events == [page.url]
        return page

    return call


def words(locator):
    return [" ".join(text.split()) for text in locator.all_text_contents()]


def trails_in(finding):
    """For each side: what it passed, the line's number, and whether that was after its access."""
    sides = [each.get("synchronization") for each in finding["locations"] if each["frame"] == 0]
    return [
        side and [(each["what"], each["line"], each.get("after", False)) for each in side["passed"]]
        for side in sides[:2]
    ]


def test_a_race_names_the_barriers_that_each_side_passed(warpstep, any_build):
    kernels = ["races_in_block", "races_between_blocks"]
    warpstep("check", "--report", REPORT, "--", any_build, *kernels)
    in_block, between_blocks = findings_in(REPORT)
    both = [("block barrier", line_of(f"{nth} barrier"), False) for nth in ("first", "second")]
    # The warp that opens the second barrier is the last, but the lowest goes on first. So it has
    # passed its warp barrier and read, and the other has yet to write.
    assert trails_in(in_block) == [both, [*both, ("warp barrier", line_of("warp barrier"), False)]]
    # The earlier block has ended.
    assert trails_in(between_blocks) == [
        [("block barrier", line_of("useless barrier"), False)],
        None,
    ]


def test_findings_coverage_and_costs(warpstep, program, show):
    kernels = ["races_in_block", "races_between_blocks", "branches", "transpose"]
    done = warpstep("check", "--profile", "--report", REPORT, "--", program, *kernels)
    assert done.returncode == FINDINGS
    page = show()
    assert page.locator("h1").inner_text() == "2 findings"

    race = page.locator(".finding").first
    earlier, later = words(race.locator(".site .here"))[:2]
    assert earlier.endswith("tile[63 - t]; // race read")
    assert later.endswith("tile[t] = t < 32 && t > 0; // race write")
    assert words(race.locator(".timelines b")) == [
        "block barrier 1",
        "block barrier 2",
        "warp barrier",
        "earlier read",
        "write",
    ]
    assert words(race.locator(".joint code"))[1].endswith("// second barrier")
    left, right = (each.bounding_box() for each in race.locator(".access").all())
    assert left["x"] + left["width"] <= right["x"]
    assert left["y"] + left["height"] <= right["y"]

    page.locator("#costs a").first.click()
    cells = words(page.locator("tr:target td"))
    assert cells[:5] == ["768", "32.0", "3,072", "32.0x 24,576", str(line_of("columns"))]
    assert any(text.endswith("// never") for text in words(page.locator(".missed .code")))
    assert any(text.endswith("// loop") for text in words(page.locator(".ran .code")))
    assert "never_launched" in words(page.locator("#coverage .notice li"))

    brightness = {}
    for theme in ("light", "dark"):
        page.emulate_media(color_scheme=theme)
        style = "['backgroundColor', 'color'].map(name => getComputedStyle(document.body)[name])"
        brightness[theme] = [int(colour[4:].split(",")[0]) > 128 for colour in page.evaluate(style)]
        if folder := os.environ.get("WARPSTEP_SCREENSHOTS"):
            page.screenshot(path=f"{folder}/report-{theme}.png", full_page=True)
    assert brightness == {"light": [True, False], "dark": [False, True]}


def test_users_text_stays_text(show):
    evil = """</pre></style><img src=x onerror="document.title='run'">'"&amp;{}"""
    place = {"file": evil, "line": 1, "function": evil, "kernel": evil}
    trail = {"passed": [{"what": evil, "file": evil, "line": 1}]}
    locations = [
        {**place, "role": evil, "site": 0, "synchronization": trail},
        {**place, "site": 0, "frame": 1},
        {**place, "role": f"earlier {evil}", "site": 1},
    ]
    report = {
        "version": 1,
        "findings": [{"kind": "race", "message": evil, "fix": evil, "locations": locations}],
        "cut_short": [evil],
        "explorations": [{"target": evil, "schedules": 1}],
        "lines": [{**place, "global_requests": 1, "global_sectors": 1}],
        "sources": [{"file": evil, "first_line": 1, "text": [evil]}],
    }
    REPORT.write_text(json.dumps(report))
    page = show()
    assert page.locator("img, script").count() == 0
    assert page.locator(".site .place").first.get_attribute("title") == evil
    for part in (".fix", ".here", ".sync code", ".exploration", ".file summary", ".source .code"):
        assert evil in page.locator(part).first.text_content()


def test_only_source_files_below_the_folder_are_opened(warpstep, tmp_path, monkeypatch):
    (tmp_path / "project").mkdir()
    monkeypatch.chdir("project")
    files = ["own.cu", "password", "../outside.cu"]
    for name in files:
        Path(name).write_text(f"the text of {name}\n")
    Path("link.cu").symlink_to("../outside.cu")
    locations = [{"file": name, "line": 1} for name in [*files, "link.cu"]]
    finding = {"kind": "leak", "locations": locations}
    REPORT.write_text(json.dumps({"version": 1, "findings": [finding]}))
    text = warpstep("report", "--format", "html", REPORT).stdout
    assert text.count("the text of") == text.count("the text of own.cu") == 1


def test_a_suppressed_finding_takes_its_source_with_it(warpstep, program):
    warpstep("check", "--report", REPORT, "--", program, "races_in_block")
    assert [each["file"] for each in json.loads(REPORT.read_text())["sources"]][0] == str(SOURCE)
    Path("rules").write_text("race\n")
    done = warpstep("report", "--format", "json", "--suppress", "rules", REPORT)
    assert json.loads(done.stdout) == {"version": 1, "findings": []}


def test_a_report_from_before_profiles_and_sources(show):
    old = ROOT / "tests/fuzz/corpus/report/exploration.json"
    report = json.loads(old.read_text())
    page = show(old)
    assert page.locator(".finding").count() == len(report["findings"])
    command = report["explorations"][0]["failure"]["check_command"]
    assert command in page.locator(".exploration").text_content()
