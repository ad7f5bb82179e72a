"""Tells a trial's own failure from an outage of the page or the judge, and waits one out."""

import time

from sweeper.store.records import FailureKind, Key

MAY_BE_AN_OUTAGE: set[FailureKind] = {"judge_unavailable", "page_unreachable", "trial_timeout"}
_LONGEST_DELAY = 30


class Outage:
    """Failed trials are held here while a probe finds out whose fault they are."""

    def __init__(self, longest: float) -> None:
        self.held: list[Key] = []
        self.helpers: set[str] = set()
        """The roles other than the judge that the held trials failed on."""
        self._longest = longest
        self._began: float | None = None
        self._failed_probes = 0
        self._excused: set[Key] = set()

    def confirm(self, in_flight: set[Key]) -> float | None:
        """Note a failed probe. How long to wait for the next, or None when it is time to stop."""
        self._began = self._began or time.monotonic()
        self._excused |= {*self.held, *in_flight}
        self._failed_probes += 1
        left = self._began + self._longest - time.monotonic()
        return (
            min(left, _LONGEST_DELAY, 2.0 ** min(self._failed_probes - 2, 9)) if left > 0 else None
        )

    def release(self, *, over: bool) -> list[tuple[Key, bool]]:
        """The held trials, each with whether it pays for its attempt."""
        released = [(key, over and key not in self._excused) for key in self.held]
        self._excused -= set(self.held)
        self.held, self.helpers = [], set()
        if over:
            self._began, self._failed_probes = None, 0
        return released
