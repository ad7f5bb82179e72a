"""Opens what a session needs: the served folder, the browser and the judge."""

import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urljoin, urlsplit

from sweeper.model.judging import judge_config
from sweeper.model.keys import check_key
from sweeper.model.messages import Start
from sweeper.model.settings import Settings
from sweeper.model.storage_state import StorageState, load_storage_state
from sweeper.trial.bench import Bench
from sweeper.trial.listed import ListedPage
from sweeper_browser.chromium import Chromium, Driver, launch
from sweeper_browser.protocol import BrowserConfig
from sweeper_browser.static import serve_folder
from sweeper_judge.client import open_judge
from sweeper_judge.config import Endpoint

_LOCAL_HOSTS = ("localhost", "127.0.0.1")
_TOKEN = re.compile(r"[\w.+/=~-]{16,}")
_SHORTEST_SECRET = 8
"""A shorter value, such as a theme's name, would be hidden in unrelated words."""


@asynccontextmanager
async def equip(
    start: Start, driver: Driver, scratch: Path, permit: Callable[[], Awaitable[None]] | None
) -> AsyncIterator[tuple[Bench, Chromium | ListedPage]]:
    settings = start.settings
    state = load_storage_state(settings.storage_state) if settings.storage_state else None
    async with AsyncExitStack() as stack:
        served_at = stack.enter_context(serve_folder(settings.serve)) if settings.serve else ""
        judge = None
        if start.judged:
            check_key(settings, os.environ)
            endpoint = Endpoint(*start.embedded) if start.embedded else None
            opening = open_judge(judge_config(settings, start.date), os.environ, endpoint, permit)
            judge = await stack.enter_async_context(opening)
        browser: Chromium | ListedPage
        if start.listed:
            browser = ListedPage(start.listed)
        else:
            config = _browser_config(settings, served_at, state)
            browser = await launch(driver, config, scratch / "profile")
        secrets = _secrets(settings, state)
        yield Bench(start, browser, judge, served_at, browser.version, secrets), browser


def _browser_config(
    settings: Settings, served_at: str, state: StorageState | None
) -> BrowserConfig:
    page = urljoin(served_at, settings.url or "")
    own_hosts = {urlsplit(urljoin(page, arm.url or "")).hostname for arm in settings.arms.values()}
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
        frozen_after=max(3, min(15, settings.trial_timeout)),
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


def _secrets(settings: Settings, state: StorageState | None) -> list[str]:
    """What a page may echo in a result that must stay out of the run folder."""
    values = [*settings.header.values(), *(state.values() if state else ())]
    # A token is often one word of a header, or one string in a stored JSON object.
    found = {part for value in values for part in (value, unquote(value), *_TOKEN.findall(value))}
    found |= {value.partition(" ")[2] for value in settings.header.values()}
    return sorted((s for s in found if len(s) >= _SHORTEST_SECRET), key=len, reverse=True)
