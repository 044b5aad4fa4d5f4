"""The session in the README's picture: scripts/screenshot runs it."""

import shutil
import sys
import tempfile
from pathlib import Path
from typing import Literal

from playwright.sync_api import expect

from tests.support.browser import browser_page
from tests.support.tools import ROOT, Warpstep
from tests.vscode.workbench import Workbench, serve

LOOKS = {
    "breadcrumbs.enabled": False,
    "debug.toolBarLocation": "docked",
    "editor.fontSize": 13,
    "editor.matchBrackets": "never",
    "editor.occurrencesHighlight": "off",
}


def stage(editor: Workbench) -> None:
    page = editor.page
    editor.open("reduce.cu")
    editor.wait_for_extension()
    editor.command("Check with warpstep")
    editor.problems().first.wait_for()
    page.locator(".statusbar:not(.debugging)").wait_for()
    editor.toggle_breakpoint(16)
    page.keyboard.press("F5")
    for stride in (64, 32, 16, 8):
        expect(editor.variable("stride")).to_have_text(f"stride ={stride}")
        if stride != 8:
            page.keyboard.press("F5")
    editor.panel.get_by_role("button", name="Remove t", exact=True).click()
    expect(editor.panel.locator("th.value")).to_have_count(2)
    editor.enter("Add an expression", "partial[t]")
    editor.variable_menu("partial", "Show as Heat Map")
    editor.panel.locator("canvas").click(position={"x": 3, "y": 3})
    editor.command("Focus on Problems View")
    sash = page.locator(".part.panel").bounding_box()
    assert sash is not None
    page.mouse.move(sash["x"] + 300, sash["y"])
    page.mouse.down()
    page.mouse.move(sash["x"] + 300, sash["y"] + sash["height"] - 160)
    page.mouse.up()
    page.locator(".editor-instance .monaco-editor").first.hover(position={"x": 500, "y": 60})
    page.mouse.wheel(0, -1000)
    expect(page.get_by_text("Sums an array")).to_be_in_viewport(ratio=0.1)
    page.locator(".statusbar").hover()
    expect(editor.panel.locator("#lanes tbody tr").last).to_be_in_viewport()


def main(warpstep: str, theme: str, picture: str) -> None:
    scheme: Literal["light", "dark"] = "light" if theme == "light" else "dark"
    with tempfile.TemporaryDirectory() as home, browser_page(1720, 930) as page:
        workspace = Path(shutil.copytree(ROOT / "examples", Path(home) / "examples"))
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        with serve(page, Warpstep(Path(warpstep)), workspace, Path(home), settings=LOOKS) as editor:
            stage(editor)
            page.screenshot(path=picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
