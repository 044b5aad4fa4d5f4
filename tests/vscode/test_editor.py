"""The extension in real VS Code, with no launch.json and none of its settings."""

import json
import re

import pytest

from tests.vscode.support import LINES, make_workspace, marked_processes
from tests.vscode.workbench import serve

expect = pytest.importorskip("playwright.sync_api", reason="run `scripts/setup ci`").expect

THREAD, STATE, FIRST_VALUE = 2, 3, 5
MARKUP = '"<img src=x>"'


def texts(numbers):
    return [str(number) for number in numbers]


def debug_a_kernel(editor):
    page, panel = editor.page, editor.panel
    editor.open("scale.cu")
    editor.toggle_breakpoint(LINES["add"])
    page.keyboard.press("F5")
    editor.wait_for_stop(LINES["add"])
    expect(editor.column(STATE)).to_have_text(["diverged", "active", "diverged", "diverged"] * 8)
    expect(panel.locator("#stack .line")).to_have_count(2)

    editor.variable_menu("x", "Where Did This Come From?")
    editor.wait_for_stop(LINES["divide"])
    editor.tool("Continue").click()
    editor.wait_for_stop(LINES["add"])

    editor.tool("Continue").click()
    expect(editor.column(THREAD)).to_have_text(texts(range(32, 64)))
    expect(panel.locator("#barriers")).to_contain_text("32 waiting at barrier 0")
    editor.variable_menu("tile", "Show as Heat Map")
    expect(panel.locator("#array .legend > span")).to_have_text(["-130", "1 NaN", "96 unwritten"])

    # Another warp, of a block that has not started.
    editor.enter("Block", "1")
    expect(page.locator(".debug-call-stack")).to_contain_text("block (1,0,0) thread (33,0,0)")
    panel.get_by_role("combobox", name="Warp").select_option("2")
    expect(editor.column(THREAD)).to_have_text(texts(range(64, 96)))
    editor.command("Remove All Breakpoints")
    for line in range(LINES["load"] - 3, LINES["load"] + 2):
        editor.tool("Step Over").click()
        editor.wait_for_stop(line)
    expect(editor.column(FIRST_VALUE)).to_have_text(texts(range(260, 292)))
    editor.enter("Add an expression", "2 * x")
    doubled = panel.locator("#lanes tbody td:last-child")
    expect(doubled).to_have_text(texts(2 * (t - 1) for t in range(64, 96)))
    editor.tool("Step Back").click()
    editor.wait_for_stop(LINES["load"])
    expect(doubled.first).to_have_attribute("title", re.compile("optimized out"))

    editor.enter("Add an expression", MARKUP)
    expect(doubled.first).to_have_text(MARKUP)
    assert panel.locator("img").count() == 0
    editor.stop()


def follow_a_race(editor):
    editor.open("reduce.cu")
    editor.page.keyboard.press("F5")
    editor.wait_for_stop(16)
    expect(editor.page.locator(".exception-widget")).to_contain_text("race: write of partial[32]")
    editor.panel.get_by_role("button", name="Go to the other access").click()
    editor.wait_for_stop(15)
    editor.command("Focus on Problems View")
    expect(editor.problems()).to_contain_text(
        [
            "debug seed 0",
            "write, block (0,0,0) thread (32,0,0)",
            "read, block (0,0,0) thread (0,0,0)",
        ]
    )
    editor.stop()


def debug_the_seed_of_a_finding(editor, workspace):
    claim = {"type": "warpstep", "request": "launch", "name": "claim", "args": ["claim"]}
    (workspace / ".vscode").mkdir()
    (workspace / ".vscode/launch.json").write_text(
        json.dumps({"configurations": [{**claim, "program": "${workspaceFolder}/scale.cu"}]})
    )
    editor.page.locator(".start-debug-action-item", has_text="claim").wait_for()
    editor.open("scale.cu")
    editor.command("Explore Schedules with warpstep")
    finding = editor.problems().filter(has_text="out-of-bounds")
    expect(finding).not_to_contain_text("debug seed 0")
    editor.page.locator(".statusbar:not(.debugging)").wait_for()
    finding.get_by_text("debug seed").click()
    editor.wait_for_stop(LINES["claim"])
    editor.stop()


def test_a_session_from_f5_to_a_finding(page, warpstep, tmp_path):
    workspace = make_workspace(tmp_path)
    with serve(page, warpstep, workspace, tmp_path) as editor:
        try:
            debug_a_kernel(editor)
            follow_a_race(editor)
            debug_the_seed_of_a_finding(editor, workspace)
        finally:
            page.screenshot(path=tmp_path / "last.png")
        names = set(marked_processes(tmp_path).values())
        assert not names & {"gdb", "gdbserver", "warpstep", "scale", "reduce"}


def test_it_is_off_in_a_workspace_that_is_not_trusted(page, warpstep, tmp_path):
    with serve(page, warpstep, make_workspace(tmp_path), tmp_path, trusted=False) as editor:
        page.get_by_role("button", name="No, I don't trust the authors").click()
        editor.command("Show Installed Extensions")
        expect(page.locator(".extension-list-item", has_text="warpstep")).to_be_visible()
        expect(page.locator(".monaco-list-row.disabled", has_text="warpstep")).to_be_visible()
