"""How many requests may be in flight: halved by a 429, and raised again by answers."""

import math

import anyio


class Throttle:
    def __init__(self) -> None:
        # The caller's own concurrency is the only limit until the provider objects.
        self.slots = anyio.CapacityLimiter(math.inf)
        self._limit = math.inf
        self._lowered_at = -math.inf

    def note(self, status: int, sent_at: float) -> None:
        """Take a response into account, while its request still holds a slot."""
        # Requests that were in flight together are refused together, which is one signal.
        if sent_at < self._lowered_at or status not in (200, 429):
            return
        if status == 429:
            self._limit = max(1, min(self._limit, self.slots.borrowed_tokens) / 2)
            self._lowered_at = anyio.current_time()
        else:
            self._limit += 1 / self._limit
        if self._limit < math.inf:
            self.slots.total_tokens = int(self._limit)
