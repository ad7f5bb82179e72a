"""Sees and works a page as an agent without tools does: by its accessibility tree."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import anyio
from playwright.async_api import Error, Page


class Hands:
    def __init__(self, page: Page) -> None:
        self._page = page

    async def snapshot(self) -> tuple[str, str]:
        """The title, and the tree with a `[ref=…]` on each element. The caller bounds it."""
        while True:
            # A navigation takes the document away under it.
            with suppress(Error):
                return await self._page.title(), await self._page.aria_snapshot(
                    mode="ai", timeout=0
                )
            await anyio.sleep(0.1)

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
