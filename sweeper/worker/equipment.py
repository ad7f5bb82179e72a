"""Opens what a session needs: the served folder, the browser and the judge."""

import json
import os
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from sweeper.model.judging import judge_config
from sweeper.model.keys import check_key
from sweeper.model.messages import Start
from sweeper.model.settings import Settings
from sweeper.trial.bench import Bench
from sweeper_browser.chromium import Chromium, launch
from sweeper_browser.protocol import BrowserConfig
from sweeper_browser.static import serve_folder
from sweeper_judge.client import open_judge
from sweeper_judge.config import Endpoint

_SHORTEST_SECRET = 8
"""A shorter value, such as a theme's name, would be hidden in unrelated words."""


@asynccontextmanager
async def equip(
    start: Start, scratch: Path, permit: Callable[[], Awaitable[None]] | None
) -> AsyncIterator[tuple[Bench, Chromium]]:
    settings = start.settings
    environ = dict(os.environ)
    check_key(settings, environ)
    # The driver and the browser inherit the environment, and need no key.
    for name in [name for name in environ if name.endswith("_API_KEY")]:
        del os.environ[name]
    async with AsyncExitStack() as stack:
        served_at = stack.enter_context(serve_folder(settings.serve)) if settings.serve else ""
        endpoint = Endpoint(*start.embedded) if start.embedded else None
        judge = await stack.enter_async_context(
            open_judge(judge_config(settings, start.date), environ, endpoint, permit)
        )
        browser = await stack.enter_async_context(
            launch(_browser_config(settings, served_at), scratch / "profile")
        )
        yield Bench(start, browser, judge, served_at, browser.version, _secrets(settings)), browser


def _browser_config(settings: Settings, served_at: str) -> BrowserConfig:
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
        storage_state=settings.storage_state,
        locale=settings.locale,
        timezone=settings.timezone,
        viewport=(width, height),
        frozen_after=max(3, min(15, settings.trial_timeout)),
    )


def _secrets(settings: Settings) -> list[str]:
    """What a page may echo in a result that must stay out of the run folder."""
    found = [part for value in settings.header.values() for part in (value, *value.split())]
    if settings.storage_state:
        state = json.loads(settings.storage_state.read_text(encoding="utf-8-sig"))
        stored = (item for o in state.get("origins", ()) for item in o.get("localStorage", ()))
        found += (item["value"] for item in (*state.get("cookies", ()), *stored))
    return sorted({s for s in found if len(s) >= _SHORTEST_SECRET}, key=len, reverse=True)
