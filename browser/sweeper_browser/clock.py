"""The time that a page is charged with."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import contextmanager

import anyio

BEAT = 0.25
"""Seconds between two pings of the browser."""
_LONGEST_BEAT = BEAT + 0.05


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
    def move_on_after(self, seconds: float) -> Iterator[anyio.CancelScope]:
        loop = asyncio.get_running_loop()
        end = self.now() + seconds
        timer: asyncio.TimerHandle

        def check() -> None:
            nonlocal timer
            if (left := end - self.now()) > 0:
                timer = loop.call_later(max(left, 0.01), check)
            else:
                scope.cancel()

        with anyio.CancelScope() as scope:
            timer = loop.call_later(seconds, check)
            try:
                yield scope
            finally:
                timer.cancel()
