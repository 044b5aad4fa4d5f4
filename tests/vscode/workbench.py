"""Real VS Code, as code-server serves it on loopback, with the extension installed."""

import json
import os
import re
import signal
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from tests.gdb.ide_clients import Child
from tests.support.bulky import needs_tool
from tests.support.tools import ROOT, Warpstep, run
from tests.vscode.support import MARK, marked_processes, needs_newest_gdb, needs_vsix

if TYPE_CHECKING:
    from playwright.sync_api import FrameLocator, Locator, Page

SETTINGS = {
    "chat.disableAIFeatures": True,
    "debug.openDebug": "openOnSessionStart",
    "editor.minimap.enabled": False,
    "editor.stickyScroll.enabled": False,
    "extensions.autoCheckUpdates": False,
    "extensions.ignoreRecommendations": True,
    "git.enabled": False,
    "security.workspace.trust.startupPrompt": "once",
    "telemetry.telemetryLevel": "off",
    # The theme then follows the page's colour scheme.
    "window.autoDetectColorScheme": True,
    # Tips would cover what is to be clicked next.
    "workbench.hover.delay": 10**9,
    "workbench.secondarySideBar.defaultVisibility": "hidden",
    "workbench.startupEditor": "none",
    "workbench.tips.enabled": False,
}


class Workbench:
    def __init__(self, page: "Page") -> None:
        self.page = page
        self.panel: FrameLocator = page.frame_locator("iframe.webview").frame_locator(
            "#active-frame"
        )

    def open(self, name: str) -> None:
        """From the Explorer, since this code-server's Quick Open finds no files."""
        item = self.page.get_by_role("treeitem", name=name, exact=True)
        if not self.page.locator(".explorer-folders-view").is_visible():
            self.page.locator(".activitybar .codicon-explorer-view-icon").click()
        item.dblclick()
        self.page.locator(f'.monaco-editor[data-uri$="/{name}"] .view-line').first.wait_for()

    def command(self, title: str) -> None:
        self.page.locator(".command-center-center").click()
        self.page.locator(".quick-input-box input").fill(f">{title}")
        self.page.locator(".quick-input-list-entry", has_text=title).first.click()

    def wait_for_extension(self) -> None:
        self.page.locator(".editor-actions .codicon-debug-alt").wait_for()

    def toggle_breakpoint(self, line: int) -> None:
        from playwright.sync_api import TimeoutError as PlaywrightTimeout  # noqa: PLC0415

        self.wait_for_extension()
        self.page.locator(".command-center-center").click()
        self.page.locator(".quick-input-box input").fill(f":{line}")
        self.page.locator(".quick-input-list-entry", has_text=f"line {line}").click()
        self.page.locator(".statusbar", has_text=f"Ln {line},").wait_for()
        self.page.locator(".quick-input-widget").wait_for(state="hidden")
        self.page.locator(".editor-instance .monaco-editor.focused").wait_for()
        marks = self.page.locator(".glyph-margin-widgets .codicon-debug-breakpoint")
        # The key does nothing until the editor has heard of a debugger, which it does not show.
        for _ in range(60):
            self.page.keyboard.press("F9")
            with suppress(PlaywrightTimeout):
                marks.first.wait_for(timeout=3000)
                return
        raise AssertionError("F9 set no breakpoint")

    def tool(self, name: str) -> "Locator":
        """A button of the debug toolbar."""
        return self.page.locator(".debug-toolbar").get_by_role(
            "button", name=re.compile(rf"^{name}( \(|$)")
        )

    def wait_for_stop(self, line: int) -> None:
        frame = self.page.locator(".debug-call-stack .stack-frame .line-number").first
        frame.filter(has_text=re.compile(rf"^{line}(:|$)")).wait_for()

    def stop(self) -> None:
        self.tool("Stop").click()
        self.page.locator(".debug-toolbar").wait_for(state="hidden")

    def problems(self) -> "Locator":
        """The rows of the Problems pane, below those of the files."""
        return self.page.locator('.markers-panel [role="treeitem"]:not([aria-level="1"])')

    def variable(self, name: str) -> "Locator":
        rows = self.page.locator(".debug-variables .expression")
        return rows.filter(has_text=re.compile(rf"^{name} =")).first

    def variable_menu(self, name: str, entry: str) -> None:
        self.variable(name).click(button="right")
        self.menu(entry)

    def menu(self, entry: str) -> None:
        # A new menu ignores the mouse's button for a moment, but not the keyboard.
        self.page.get_by_role("menuitem", name=entry).hover()
        self.page.keyboard.press("Enter")

    def enter(self, field: str, text: str) -> None:
        """Types into a field of the Warp panel."""
        box = self.panel.get_by_role("textbox", name=field, exact=True)
        box.fill(text)
        box.press("Enter")

    def column(self, number: int) -> "Locator":
        """The lane table's cells, counted from 1."""
        return self.panel.locator(f"#lanes tbody td:nth-child({number})")


@contextmanager
def serve(
    page: "Page",
    warpstep: Warpstep,
    workspace: Path,
    home: Path,
    trusted: bool = True,
    settings: Mapping[str, object] | None = None,
) -> Iterator[Workbench]:
    """The extension has no settings, and finds its programs on PATH."""
    server = needs_tool(f"{ROOT}/.tools/code-server/bin/code-server")
    programs = [server, warpstep.path, needs_tool("nvcc")]
    folders = [*(str(each.parent) for each in programs), os.environ["PATH"]]
    environment = {
        # The system's gdb comes first, and may be too old.
        "PATH": os.pathsep.join([*folders, str(needs_newest_gdb().parent)]),
        **{name: str(home) for name in ("HOME", "XDG_CACHE_HOME", "XDG_CONFIG_HOME", MARK)},
        "XDG_DATA_HOME": str(home),
        # Its extension host then takes this environment, and not that of a login shell.
        "VSCODE_CLI": "1",
        "EXTENSIONS_GALLERY": "{}",
    }
    installed = run(server, "--install-extension", needs_vsix(warpstep), env=environment)
    assert "successfully installed" in installed.stdout, installed.stdout + installed.stderr
    user = home / "code-server/User"
    user.mkdir(parents=True, exist_ok=True)
    (user / "settings.json").write_text(json.dumps({**SETTINGS, **(settings or {})}))
    options = ["--bind-addr=127.0.0.1:0", "--disable-telemetry", "--disable-update-check"]
    options += ["--disable-workspace-trust"] if trusted else []
    password = os.urandom(16).hex()
    variables = [f"{name}={value}" for name, value in environment.items()]
    try:
        with Child("env", *variables, f"PASSWORD={password}", server, *options) as child:
            address = child.read(rb"listening on (http://\S+)/\s")[1].decode()
            page.request.post(f"{address}/login", form={"password": password})
            page.goto(f"{address}/?folder={quote(str(workspace))}")
            page.locator(".explorer-folders-view").wait_for()
            yield Workbench(page)
    finally:
        for process in marked_processes(str(home)):
            with suppress(ProcessLookupError):
                os.kill(process, signal.SIGKILL)
