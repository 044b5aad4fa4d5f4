"""A page in headless Chromium, for the tests of what warpstep shows."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import pytest

from tests.support.bulky import needs_tool

if TYPE_CHECKING:
    from playwright.sync_api import Page

# Only a failing test waits this long, and a loaded machine may need much of it.
PATIENCE_MS = 90_000


@contextmanager
def browser_page(width: int = 1440, height: int = 900) -> Iterator["Page"]:
    """Playwright's page. It uses the system's Chromium, so Playwright downloads no browser."""
    chromium = needs_tool("chromium")
    api = pytest.importorskip(
        "playwright.sync_api", reason="Playwright is missing: run `scripts/setup ci`"
    )
    api.expect.set_options(timeout=PATIENCE_MS)
    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=chromium, args=["--disable-gpu"], timeout=PATIENCE_MS
        )
        page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(PATIENCE_MS)
        try:
            yield page
        finally:
            browser.close()
