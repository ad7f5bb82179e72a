"""Tells a tool that worked and said nothing from one that did nothing."""

import anyio

from sweeper.trial.bench import Bench
from sweeper_browser.protocol import Tab

_LOOK_AGAIN = 0.05
_CLOCK_PERIOD = 1.1
"""Long enough for a clock on the page to tick."""


async def observe(tab: Tab, bench: Bench, restless: set[str]) -> set[str] | None:
    """What the call changed, waiting up to `--settle` for it. None if the page hangs."""
    settings, changed = bench.settings, None
    with tab.patience(settings.settle + settings.tool_timeout):
        with tab.patience(settings.settle):
            while not (found := await tab.changes() - restless):  # noqa: ASYNC110
                await anyio.sleep(_LOOK_AGAIN)
            return found
        changed = await tab.changes() - restless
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
