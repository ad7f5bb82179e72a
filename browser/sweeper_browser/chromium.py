"""Launches Chromium, hands out tabs, and notices when it is lost."""

import asyncio
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any, NoReturn

import anyio
import psutil
from playwright.async_api import BrowserContext, CDPSession, Error, Playwright, async_playwright

from sweeper_browser.actions import prepare_snapshots
from sweeper_browser.call_log import CallLog
from sweeper_browser.clock import BEAT, PageClock
from sweeper_browser.locate import find_browser
from sweeper_browser.protocol import BrowserConfig, BrowserLost, BrowserUnusable, SavedLogin
from sweeper_browser.switches import switches
from sweeper_browser.tab import Tab
from sweeper_browser.trust import make_home

_LAUNCH_TIMEOUT_MS = 60_000


class Chromium:
    """A running browser. `watch` must be running for as long as tabs are used."""

    def __init__(
        self, config: BrowserConfig, profile: BrowserContext, cdp: CDPSession, port: str = ""
    ) -> None:
        assert profile.browser
        self._browser = profile.browser
        self._config = config
        self._profile = profile
        self._cdp = cdp
        self._port = port
        self._clock = PageClock()
        self._answered = anyio.Event()
        self._watching = anyio.CancelScope()
        self._loss = ""
        self._has_webmcp = False
        self.version = self._browser.version
        self._browser.on("disconnected", lambda _: self._lose("the browser exited"))

    async def watch(self) -> NoReturn:
        """Ping the browser until it is lost, then raise BrowserLost."""
        with self._watching:
            while True:
                # Taken before the ping, so that a waiter is woken by a ping sent after it asked.
                answered, self._answered = self._answered, anyio.Event()
                with self._vital("a ping"):
                    await self._cdp.send("Browser.getVersion")
                    self._clock.beat()
                    answered.set()
                await anyio.sleep(BEAT)
        raise BrowserLost(self._loss)

    async def confirm_alive(self) -> None:
        """Return once the browser has answered. If it never does, its session ends first."""
        await self._answered.wait()
        # A stopped renderer looks like a spinning page, and the browser answers beside both.
        if self._loss or _has_stopped_child():
            self._lose("one of the browser's processes is stopped")
            await anyio.sleep_forever()

    async def confirm_webmcp(self) -> None:
        """Raise BrowserUnusable if the browser has no WebMCP at all."""
        # `WebMCP.enable` succeeds with the feature off, so a page known to be secure is asked.
        if not self._has_webmcp:
            async with await self._profile.new_page() as page:
                await page.route("**/*", lambda route: route.fulfill(content_type="text/html"))
                await page.goto("http://sweeper.localhost/")
                self._has_webmcp = await page.evaluate("'modelContext' in document")
        if not self._has_webmcp:
            raise BrowserUnusable(
                f"{find_browser(self._config.executable)} (version {self.version}) has no WebMCP. "
                "Install a current Chromium, or pass one with --browser PATH."
            )

    @asynccontextmanager
    async def fresh_tab(self, login: SavedLogin | None = None) -> AsyncIterator[Tab]:
        context = page = tab = None
        try:
            # A cancelled new_context or new_page leaks what it made, so both run to their end.
            with self._vital("a request for a tab", for_tab=True):
                context = self._profile
                if not self._config.shared_profile:
                    context = await self._browser.new_context(
                        storage_state=login.state if login else self._config.storage_state,
                        **_emulation(self._config),
                    )
                page = await context.new_page()
                page.on("crash", lambda _: self._lose("a renderer crashed"))
                tab = Tab(page, self._config, self._clock)
                await tab.attach(login)
            if self._loss:
                await anyio.sleep_forever()
            assert tab
            yield tab
        finally:
            with self._vital("a request to close a tab", for_tab=True):
                if context and context is not self._profile:
                    await context.close()
                elif page:
                    popups = [p for p in self._profile.pages if await p.opener() is page]
                    for opened in (*popups, page):
                        await opened.close()

    @asynccontextmanager
    async def lent(self, tab: Tab) -> AsyncIterator[tuple[str, CallLog]]:
        """The address at which another program finds `tab`, as the browser's only one."""

        async def tabs() -> set[str]:
            targets = (await self._cdp.send("Target.getTargets"))["targetInfos"]
            return {target["targetId"] for target in targets if target["type"] == "page"}

        async def close(targets: set[str]) -> None:
            for target in targets:
                with suppress(Error):
                    await self._cdp.send("Target.closeTarget", {"targetId": target})

        await close(await tabs() - {tab.id})
        call_log = tab.call_log()
        try:
            yield f"http://127.0.0.1:{self._port}", call_log
        finally:
            with self._vital("a request to close a tab", for_tab=True):
                opened = await tabs() - {tab.id}
                call_log.other_tabs = len(opened)
                await close(opened)

    async def close(self) -> None:
        """For a browser that ends before its process does."""
        with suppress(Exception), anyio.move_on_after(self._config.frozen_after, shield=True):
            await self._profile.close()

    @contextmanager
    def _vital(self, what: str, *, for_tab: bool = False) -> Iterator[None]:
        """Something that a working browser always does. If it does not, it is lost."""
        # Tabs queue for the CPU; a frozen browser is found sooner, by the ping.
        seconds = self._config.frozen_after * (4 if for_tab else 1)
        try:
            with anyio.fail_after(0 if self._loss else seconds, shield=for_tab):
                yield
        except TimeoutError:
            self._lose(f"the browser did not answer {what} in {seconds:g} s")
        except Exception as error:  # A dead driver raises a bare Exception.
            self._lose(f"the browser failed {what}: {_first_line(error)}")

    def _lose(self, cause: str) -> None:
        self._loss = self._loss or cause
        self._watching.cancel()


Driver = asyncio.Task[Playwright]


def start_driver() -> Driver:
    """Playwright's driver takes a while to boot, in which the caller can do other things."""

    async def start() -> Playwright:
        playwright = await async_playwright().start()
        await prepare_snapshots(playwright)
        return playwright

    return asyncio.create_task(start())


async def launch(driver: Driver, config: BrowserConfig, profile: Path) -> Chromium:
    """Start Chromium on an empty profile, over a pipe, so that it dies with this process."""
    executable = find_browser(config.executable, headed=config.headed)
    context = await _start(await driver, executable, config, profile)
    assert context.browser
    if config.storage_state:
        try:
            await context.set_storage_state(config.storage_state)
        except Error as error:
            raise BrowserUnusable(
                f"Chromium refuses --storage-state: {_first_line(error)}. Save it again."
            ) from None
    port = (profile / "DevToolsActivePort").read_text().split()[0] if config.lendable else ""
    return Chromium(config, context, await context.browser.new_browser_cdp_session(), port)


async def _start(
    playwright: Playwright, executable: str, config: BrowserConfig, profile: Path
) -> BrowserContext:
    environ: dict[str, Any] = {k: v for k, v in os.environ.items() if not k.endswith("_API_KEY")}
    if config.certificates:
        environ["HOME"] = str(home := profile.with_name("home"))
        if not home.exists():
            make_home(home, config.certificates)
    try:
        return await playwright.chromium.launch_persistent_context(
            profile,
            executable_path=executable,
            args=switches(config.allowed_hosts, force_webmcp=config.force_webmcp)
            + ["--remote-debugging-port=0"] * config.lendable,
            env=environ,
            headless=not config.headed,
            chromium_sandbox=config.sandbox and os.geteuid() != 0,
            timeout=_LAUNCH_TIMEOUT_MS,
            **_emulation(config),
        )
    except Error as error:
        raise BrowserUnusable(f"{executable} did not start: {_explain(error)}") from error


def _explain(error: Error) -> str:
    said = error.message.lower()
    if "sandboxing failed" in said or "no usable sandbox" in said or "namespace" in said:
        return "its sandbox cannot run here. Allow user namespaces, or pass --no-sandbox."
    if "timezone" in said.partition("\n")[0] or "locale" in said.partition("\n")[0]:
        return f"{_first_line(error)}. Check --timezone and --locale."
    if "xserver" in said or "x server" in said:
        return "there is no display. Leave out --headed."
    return f"{_first_line(error)}. Check that it is Chromium, or pass another with --browser PATH."


def _emulation(config: BrowserConfig) -> dict[str, Any]:
    width, height = config.viewport
    return {
        "viewport": {"width": width, "height": height},
        "locale": config.locale,
        "timezone_id": config.timezone,
        "accept_downloads": False,
    }


def _has_stopped_child() -> bool:
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if child.status() == psutil.STATUS_STOPPED:
                return True
    return False


def _first_line(error: Exception) -> str:
    return str(error).partition("\n")[0]
