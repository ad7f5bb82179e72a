"""Spaces the judge requests of all sessions evenly, under `--requests-per-minute`."""

import anyio


class RateLimit:
    def __init__(self, per_minute: float | None) -> None:
        self._interval = 60 / per_minute if per_minute else 0
        self._next = 0.0

    def book(self) -> float:
        """Reserve the next free moment, and say how far off it is."""
        now = anyio.current_time()
        moment = max(now, self._next)
        self._next = moment + self._interval
        return moment - now

    @property
    def backlog(self) -> float:
        """How long a worker may still be silent only because it waits for its turn."""
        return max(0, self._next - anyio.current_time())
