"""Tells a tool that worked and said nothing from one that did nothing."""

from collections.abc import Awaitable, Callable

import anyio

from sweeper.trial.bench import Bench
from sweeper_browser.protocol import Tab

_LOOK_AGAIN = 0.05
_CLOCK_PERIOD = 1.1
"""Long enough for a clock on the page to tick."""


async def observe(
    tab: Tab, bench: Bench, study: Callable[[], Awaitable[set[str]]]
) -> set[str] | None:
    """What the call changed, waiting up to `--settle` for it. None if the page hangs."""

    async def look() -> set[str] | None:
        with tab.patience(bench.settings.tool_timeout):
            return await tab.changes()
        return None

    # Before the first study of the page, which takes longer than a toast stays.
    if (changed := await look()) is not None:
        restless = await study()
        with tab.patience(bench.settings.settle):
            while not changed - restless:
                await anyio.sleep(_LOOK_AGAIN)
                changed = await tab.changes()
            return changed - restless
        if (changed := await look()) is not None:
            changed -= restless
    await bench.browser.confirm_alive()
    return changed


async def find_restless(untouched: Tab, bench: Bench) -> set[str]:
    """What keeps changing with no tool called, such as a clock, is no sign that one worked."""

    async def drift() -> set[str]:
        await untouched.mark()
        with untouched.patience(min(_CLOCK_PERIOD, bench.settings.settle)):
            await anyio.sleep_forever()
        return await untouched.changes()

    # Late rendering shows in one window; only what changes in both is restless.
    return await drift() & await drift()
