"""The time that a page is charged with."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager

import anyio

BEAT = 0.25
"""Seconds between two pings of the browser."""
_LONGEST_BEAT = BEAT + 0.05
_BRIEF = 0.05
_UNWATCHED_SHARE = 0.02
"""Most waits are over within this share of their limit, and never pay for reading starvation."""


class PageClock:
    """Runs only while the browser answers, so a frozen browser is never a slow page."""

    def __init__(self) -> None:
        self._elapsed = 0.0
        self._last_beat = time.monotonic()

    def now(self) -> float:
        return self._elapsed + min(time.monotonic() - self._last_beat, _LONGEST_BEAT)

    def beat(self) -> None:
        """Note that the browser has just answered."""
        self._elapsed = self.now()
        self._last_beat = time.monotonic()

    @contextmanager
    def move_on_after(
        self, seconds: float, starved: Callable[[], Awaitable[float | None]]
    ) -> Iterator[anyio.CancelScope]:
        """`starved` reads how long the page has waited for a CPU, which is given back to it."""

        async def expire(end: float) -> None:
            await self._sleep_until(min(end, self.now() + max(_BRIEF, _UNWATCHED_SHARE * seconds)))
            before = await starved()
            while True:
                await self._sleep_until(end)
                after = await starved()
                if before is None or after is None or after - before < _BRIEF:
                    break
                end, before = end + after - before, after
            scope.cancel()

        with anyio.CancelScope() as scope:
            # A task group here would wrap the block's exceptions.
            timer = asyncio.create_task(expire(self.now() + seconds))
            try:
                yield scope
            finally:
                timer.cancel()

    async def _sleep_until(self, moment: float) -> None:
        while (left := moment - self.now()) > 0:  # noqa: ASYNC110
            await anyio.sleep(max(left, 0.01))
