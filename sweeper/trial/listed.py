"""Stands in for the browser under `--manifest`: the tools are a fixed list, and none can run."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any, NoReturn

import anyio

from sweeper.model.manifest import Manifest
from sweeper_browser.protocol import PageTool, Refusal


class ListedPage:
    """It has no state, so it serves as both the Browser and its only Tab."""

    navigations = 1
    refusals: tuple[Refusal, ...] = ()
    console_errors: tuple[str, ...] = ()
    failed_registrations: tuple[str, ...] = ()
    version = None

    def __init__(self, manifest: Manifest) -> None:
        self._tools = [
            PageTool(tool.name, tool.description, tool.input_schema, frozenset(tool.annotations))
            for tool in manifest.tools
        ]

    @asynccontextmanager
    async def fresh_tab(self) -> AsyncIterator["ListedPage"]:
        yield self

    def patience(self, seconds: float) -> anyio.CancelScope:
        return anyio.move_on_after(seconds)

    def tools(self) -> list[PageTool]:
        return self._tools

    async def listed(self) -> set[str]:
        return {tool.name for tool in self._tools}

    async def watch(self) -> None:
        await anyio.sleep_forever()

    async def invoke(self, tool: PageTool, arguments: dict[str, Any]) -> NoReturn:
        raise AssertionError("a listed tool is never executed")

    def has_requested(self, origin: str) -> bool:
        return False

    async def met_outage(self) -> bool:
        return False

    async def changes(self) -> set[str]:
        return set()

    async def confirm_alive(self) -> None: ...
    async def confirm_webmcp(self) -> None: ...
    async def load(self, url: str) -> None: ...
    async def settle(self, quiet: float, ready: Callable[[], bool] | None = None) -> None: ...
    async def confirm_served(self, *, scripts: bool = False) -> None: ...
    async def unsupported(self) -> None: ...
    async def mark(self) -> None: ...
    async def screenshot(self) -> None: ...
