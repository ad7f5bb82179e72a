"""Tells a tool that worked and said nothing from one that did nothing."""

from collections.abc import Awaitable, Callable

import anyio

from sweeper.settings.declarations import TrialSettings
from sweeper_browser.tab import Tab

_POLL = 0.05
_CLOCK_PERIOD = 1.1
"""Long enough for a clock on the page to tick."""


async def changes_after_call(
    tab: Tab, settings: TrialSettings, background: Callable[[], Awaitable[set[str]]]
) -> set[str] | None:
    """What the call changed, waiting up to `--settle` for it. None if the page hangs."""

    async def read() -> set[str] | None:
        with tab.time_limit(settings.tool_timeout):
            return await tab.changes()
        return None

    # Before the background is first studied, which takes longer than a toast stays.
    if (changed := await read()) is None:
        return None
    ignored = await background()
    with tab.time_limit(settings.settle):
        while not changed - ignored:
            await anyio.sleep(_POLL)
            changed = await tab.changes()
        return changed - ignored
    return None if (changed := await read()) is None else changed - ignored


async def background_changes(untouched: Tab, settle: float) -> set[str]:
    """What keeps changing with no tool called, such as a clock, is no sign that one worked."""

    async def drift() -> set[str]:
        await untouched.mark()
        with untouched.time_limit(min(_CLOCK_PERIOD, settle)):
            await anyio.sleep_forever()
        return await untouched.changes()

    # Late rendering shows in one window; only what changes in both keeps changing.
    return await drift() & await drift()
