"""The one retry policy. The caller's deadline bounds it."""

import email.utils
import math
import random
import re
import time
from collections.abc import Callable, Mapping
from typing import Any

import anyio
import tenacity

from sweeper_judge.protocol import JudgeError
from sweeper_judge.providers.shapes import as_object, as_objects, as_text, first_object

ATTEMPTS = 5
FIRST_WAIT = 0.5


def retrying(asked_wait: Callable[[], float | None]) -> tenacity.AsyncRetrying:
    """Retry an `unavailable` judge. `asked_wait` gives the wait its last response asked for."""

    def wait(state: tenacity.RetryCallState) -> float:
        seconds = asked_wait() or FIRST_WAIT * 2.0 ** (state.attempt_number - 1)
        # Jitter only lengthens the wait, so a server's own figure is never undercut.
        return seconds + random.uniform(0, min(seconds / 2, 2))

    def stop(state: tenacity.RetryCallState) -> bool:
        # A server that says when to come back is alive, and is worth the whole deadline.
        return state.attempt_number >= ATTEMPTS and asked_wait() is None

    return tenacity.AsyncRetrying(
        retry=tenacity.retry_if_exception(
            lambda error: isinstance(error, JudgeError) and error.kind == "unavailable"
        ),
        wait=wait,
        stop=stop,
        sleep=anyio.sleep,
        reraise=True,
    )


def read_asked_wait(headers: Mapping[str, str]) -> float | None:
    """The seconds that `retry-after-ms`, or else `Retry-After`, asks for."""
    after = headers.get("retry-after", "")
    readings: list[Callable[[], float]] = [
        lambda: float(headers.get("retry-after-ms", "")) / 1000,
        lambda: float(after),
        lambda: email.utils.parsedate_to_datetime(after).timestamp() - time.time(),
    ]
    for reading in readings:
        try:
            seconds = reading()
        except (ValueError, OverflowError):
            continue
        if 0 < seconds < math.inf:
            return seconds
    return None


def read_retry_info(body: Any) -> float | None:
    """The seconds that Gemini asks for, which it puts in the error instead of a header."""
    error = as_object((first_object(body) or as_object(body)).get("error"))
    for detail in as_objects(error.get("details")):
        if delay := re.fullmatch(r"(\d{1,6}(?:\.\d+)?)s", as_text(detail.get("retryDelay"))):
            return float(delay[1]) or None
    return None


class Throttle:
    """How many requests may be in flight: halved by a 429, and raised again by answers."""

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
