"""Sees and works a page as an agent without tools does: by its accessibility tree."""

from collections.abc import Mapping
from contextlib import suppress
from importlib.resources import files
from typing import Any

import anyio
from playwright.async_api import Error, Page, Playwright
from playwright.async_api import TimeoutError as PlaywrightTimeout

from sweeper_browser.invocation import visible_match

_ENGINE = "sweeper-trim"
_FRAME_SECONDS = 2


async def prepare_snapshots(playwright: Playwright) -> None:
    """Once, before any page is opened."""
    script = (files("sweeper_browser") / "scripts/trim.js").read_text(encoding="utf-8")
    await playwright.selectors.register(_ENGINE, f"(\n{script})", content_script=True)


class PageActions:
    def __init__(self, page: Page) -> None:
        self._page = page

    async def snapshot(self, characters: int) -> tuple[str, str]:
        """The title, and the tree with a `[ref=…]` on each element, and no password.

        It may end anywhere after `characters`. The caller bounds its time.
        """
        while True:
            # A navigation takes the document away under it.
            with suppress(Error):
                await self._trim(characters)
                found = await self._page.aria_snapshot(mode="ai", timeout=0)
                await self._trim(0)
                return await self._page.title(), found
            await anyio.sleep(0.1)

    async def _trim(self, characters: int) -> None:
        for frame in (frame for frame in self._page.frames if frame.url):
            with (
                suppress(Error),
                anyio.move_on_after(_FRAME_SECONDS if frame.parent_frame else None),
            ):
                await frame.locator(f"{_ENGINE}={characters}").count()

    async def use(self, selector: str, text: str | None, seconds: float) -> str | None:
        """Click the first visible match, or give it `text`. Why that failed, if it did."""
        if not (match := await visible_match(self._page, selector)):
            return "it has gone"
        timeout = 1000 * seconds
        try:
            with anyio.fail_after(2 * seconds):
                if text is None:
                    await match.click(timeout=timeout, no_wait_after=True)
                elif await match.evaluate("node => node.localName", timeout=timeout) == "select":
                    await match.select_option(text, timeout=timeout)
                else:
                    await match.fill(text, timeout=timeout)
        except (PlaywrightTimeout, TimeoutError):
            return "it is covered or disabled, or has no such choice"
        except Error as error:
            return str(error).partition("\n")[0]
        return None

    async def act(self, action: str, given: Mapping[str, Any], seconds: float) -> str | None:
        """Why it could not be done, if it could not."""
        ref = str(given.get("ref", "")).strip("[] ").removeprefix("ref=")
        needed = {"browser_type": "text", "browser_select": "value"}.get(action, "ref")
        if given.get(needed) is None:
            return f"{needed} is missing"
        element, timeout = self._page.locator(f"aria-ref={ref}"), 1000 * seconds
        try:
            with anyio.fail_after(2 * seconds):
                if not (ref.isascii() and ref.isalnum() and await element.count()):
                    return f"the latest snapshot has no ref {ref}"
                if action == "browser_click":
                    await element.click(timeout=timeout)
                elif action == "browser_type":
                    await element.fill(str(given["text"]), timeout=timeout)
                else:
                    await element.select_option(str(given["value"]), timeout=timeout)
        except (Error, TimeoutError) as error:
            return str(error).partition("\n")[0] or "the page did not answer"
        return None
