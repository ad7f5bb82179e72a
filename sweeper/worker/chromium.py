"""Opens a session's Chromium, and the folder that it serves. Only this imports Playwright."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, nullcontext
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

from sweeper.settings.storage_state import StorageState
from sweeper.trial.chromium.page import ChromiumPage
from sweeper.trial.chromium.site import Site
from sweeper.trial.page import FreshPage, Page
from sweeper.trial.stages import Stages
from sweeper.worker.messages import Start
from sweeper_browser.chromium import Chromium, Driver, launch
from sweeper_browser.protocol import BrowserConfig
from sweeper_browser.static import serve_folder

_LOCAL_HOSTS = ("localhost", "127.0.0.1")


@asynccontextmanager
async def open_site(
    start: Start, state: StorageState | None, driver: Driver, profile: Path
) -> AsyncIterator[tuple[Chromium, FreshPage]]:
    with serve_folder(start.page.serve) if start.page.serve else nullcontext("") as served_at:
        browser = await launch(driver, _browser_config(start, served_at, state), profile)
        url = urljoin(served_at, start.page.url or "")
        site = Site(browser, url, served_at, start.expected_denials)

        @asynccontextmanager
        async def fresh_page(arm: str, stages: Stages) -> AsyncIterator[Page]:
            async with browser.fresh_tab() as tab:
                yield ChromiumPage(tab, site, start.arms[arm], start.trial, stages)

        yield browser, fresh_page


def _browser_config(start: Start, served_at: str, state: StorageState | None) -> BrowserConfig:
    settings = start.page
    page = urljoin(served_at, settings.url or "")
    own_hosts = {urlsplit(urljoin(page, arm.url or "")).hostname for arm in start.arms.values()}
    allowed = sorted({*settings.allow_host, *filter(None, own_hosts)})
    width, height = map(int, settings.viewport.split("x"))
    return BrowserConfig(
        executable=settings.browser,
        sandbox=not settings.no_sandbox,
        headed=settings.headed,
        shared_profile=settings.isolation == "tab",
        allowed_hosts=[host.lower() for host in allowed] if settings.allow_host else (),
        headers=settings.header,
        storage_state=_for_playwright(state, served_at) if state else None,
        locale=settings.locale,
        timezone=settings.timezone,
        viewport=(width, height),
        frozen_after=max(3, min(15, start.trial.trial_timeout)),
    )


def _for_playwright(state: StorageState, served_at: str) -> dict[str, Any]:
    """A state saved on a local server also holds for `--serve`, whose port differs each time."""
    saved = state.model_dump(exclude_none=True)
    if served_at:
        for origin in saved["origins"]:
            if urlsplit(origin["origin"]).hostname in _LOCAL_HOSTS:
                origin["origin"] = served_at.rstrip("/")
        for cookie in saved["cookies"]:
            if cookie.get("domain") in _LOCAL_HOSTS:
                cookie["domain"] = urlsplit(served_at).hostname
    return saved
