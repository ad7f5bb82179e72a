"""Opens a session's Chromium, and the folder that it serves. Only this imports Playwright."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

import anyio

from sweeper.settings.arm import Arm
from sweeper.settings.certificates import load_certificates
from sweeper.settings.storage_state import StorageState
from sweeper.trial.chromium.login import address_of
from sweeper.trial.chromium.page import ChromiumPage
from sweeper.trial.chromium.signing_in import Login
from sweeper.trial.chromium.site import Site
from sweeper.trial.chromium.visit import Visit
from sweeper.trial.page import Page
from sweeper.trial.stages import LoginLost, Stages, TrialFailed
from sweeper.worker.messages import Start
from sweeper_browser.address import is_loopback
from sweeper_browser.chromium import Driver, launch
from sweeper_browser.protocol import BrowserConfig
from sweeper_browser.static import serve_folder

_LOCAL_HOSTS = ("localhost", "127.0.0.1")


@dataclass(frozen=True)
class SessionBrowser:
    start: Start
    site: Site
    config: BrowserConfig
    driver: Driver
    scratch: Path
    logins: dict[str, Login] = field(default_factory=dict)

    @asynccontextmanager
    async def fresh_page(self, arm: str, stages: Stages) -> AsyncIterator[Page]:
        own = self.start.arms[arm]
        if login := self._login_of(own):
            stages.current = "login"
            await login.ensure()
        count, failure = login.count if login else 0, None
        async with self.site.fresh_tab(own) as tab:
            visit = Visit(tab, self.site, own, self.start.trial, stages)
            try:
                yield ChromiumPage(visit)
            except TrialFailed as error:
                failure = error
        unprepared = failure and failure.kind == "setup_failed" and not failure.fatal
        is_suspect = visit.may_lack_a_login or unprepared or isinstance(failure, LoginLost)
        if login and is_suspect and await login.was_lost(visit, count, failure):
            raise LoginLost("the login was lost again as soon as it was renewed", is_renewed=True)
        if failure:
            raise failure

    def note_a_reset(self) -> None:
        for login in self.logins.values():
            login.note_a_reset()

    def _login_of(self, arm: Arm) -> Login | None:
        if self.start.login and (origin := self.site.origin(arm)) not in self.logins:
            self.logins[origin] = Login(self.start.login, self.site, arm, self.start.trial)
        return self.logins.get(self.site.origin(arm))

    async def without_webmcp(self, pages: Sequence[tuple[str, str | None]]) -> dict[str, str]:
        """Why a browser that lacks sweeper's flag gives these pages no WebMCP, by address."""
        found: dict[str, str] = {}
        config = replace(self.config, force_webmcp=False, lendable=False)
        addresses = (self.site.address(self.start.arms[arm], url) for arm, url in pages)
        # No visitor comes to loopback, and a token for the live site is not meant to hold there.
        if not (urls := dict.fromkeys(url for url in addresses if not is_loopback(url))):
            return found
        browser = await launch(self.driver, config, self.scratch / "visitor")

        async def visit(url: str) -> None:
            async with browser.fresh_tab() as tab:
                await tab.load(url)
                if await tab.inspector.why_no_webmcp():
                    # A script may yet add the token.
                    await anyio.sleep(self.start.trial.settle)
                if cause := await tab.inspector.why_no_webmcp():
                    found[self.site.portless(address_of(url))] = cause

        try:
            await asyncio.gather(*map(visit, urls))
        finally:
            await browser.close()
        return dict(sorted(found.items()))


@asynccontextmanager
async def open_browser(
    start: Start, state: StorageState | None, driver: Driver, scratch: Path
) -> AsyncIterator[SessionBrowser]:
    folder = start.page.serve
    with serve_folder(folder, spa=start.page.spa) if folder else nullcontext("") as served_at:
        config = _browser_config(start, served_at, state)
        site = Site(
            await launch(driver, config, scratch / "profile"),
            urljoin(served_at, start.page.url or ""),
            served_at,
            start.expected_denials,
            signed_in=bool(state or start.page.header or start.login),
            trusts_loopback=start.trusts_loopback,
            known_tools=set(start.suite_tools),
        )
        yield SessionBrowser(start, site, config, driver, scratch)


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
        today=start.date if settings.clock else None,
        certificates=load_certificates(settings.ca_file) if settings.ca_file else (),
        lendable=start.has_program,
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
