"""Finds a Chromium on this machine."""

import os
import shutil
import sys
from pathlib import Path

from sweeper_browser.protocol import BrowserUnusable

_FULL_BUILDS = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "google-chrome-stable",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


def find_browser(wanted: str | None, *, headed: bool = False) -> str:
    """The executable to launch. A headless shell comes first: its tabs cost a third as much."""
    if wanted:
        if found := shutil.which(wanted):
            return found
        raise BrowserUnusable(
            f'The browser "{wanted}" is not an executable. Give --browser the path of Chromium.'
        )
    if headed:
        if found := next(filter(None, map(shutil.which, _FULL_BUILDS)), None):
            return found
        raise BrowserUnusable(
            "--headed needs full Chromium or Chrome. Install one, or pass --browser."
        )
    shells = ("chromium-headless-shell", "chrome-headless-shell", *_downloaded_shells())
    for candidate in (*shells, *_FULL_BUILDS):
        if found := shutil.which(candidate):
            return found
    raise BrowserUnusable(
        "No Chromium was found. Install Debian's chromium-headless-shell, run "
        f"`{sys.executable} -m playwright install --only-shell chromium`, or pass --browser PATH."
    )


def _downloaded_shells() -> list[str]:
    cache = Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
    default = Path(os.environ.get("XDG_CACHE_HOME") or cache) / "ms-playwright"
    root = Path(os.environ.get("PLAYWRIGHT_BROWSERS_PATH") or default)
    shells = root.glob("chromium_headless_shell-*/*/*headless[-_]shell")
    return sorted(map(str, shells), reverse=True)
