"""Where a trial is, how long it has left, and how it fails."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import anyio

from sweeper.frozen import Frozen
from sweeper.store.records import FailureKind, Usage

_NEXT_STEPS = {
    "page_unreachable": "The page cannot be measured: {}. Check --url, and that the site is up.",
    "judge_unavailable": "The judge does not answer: {}. Check --judge and --base-url.",
    "trial_timeout": "The page or the judge is too slow: {}. Raise --trial-timeout.",
}


class FailureCause(Frozen):
    kind: FailureKind
    stage: str
    detail: str
    fatal: bool = False
    """Every other trial would fail too, and waiting will not help."""
    usage: Usage | None = None

    @property
    def explained(self) -> str:
        """With the next step, for a fault that ends a command."""
        template = None if self.fatal else _NEXT_STEPS.get(self.kind)
        return template.format(self.detail.rstrip(".")) if template else self.detail


class TrialFailed(Exception):
    """The harness could not measure."""

    def __init__(self, kind: FailureKind, detail: str, *, fatal: bool = False) -> None:
        super().__init__(detail)
        self.kind = kind
        self.fatal = fatal


class LoginLost(TrialFailed):
    """The page asked for a login. If that has been renewed, the trial can be played again."""

    def __init__(self, detail: str, *, is_renewed: bool = False) -> None:
        super().__init__("page_unreachable", detail, fatal=not is_renewed)


class Stages:
    """One attempt's progress. It outlives the attempt, so that a failure can say where it was."""

    def __init__(self) -> None:
        self.on_reply: Callable[[], None] = lambda: None
        self.current = "open"
        self.usage = Usage()
        self.is_replay = False
        """Its first play had lost the login."""
        self._scope = anyio.CancelScope()
        self._seconds = math.inf
        self._started = time.monotonic()

    @property
    def milliseconds(self) -> int:
        return round((time.monotonic() - self._started) * 1000)

    @contextmanager
    def deadline(self, seconds: float) -> Iterator[None]:
        self._seconds = seconds
        with anyio.move_on_after(seconds) as self._scope:
            yield
        if self._scope.cancelled_caught:
            raise TrialFailed("trial_timeout", f"the trial did not end in {self._seconds:g} s")

    def restart(self, seconds: float) -> None:
        """Another deadline, from now."""
        self._seconds, self._scope.deadline = seconds, anyio.current_time() + seconds

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Time that the trial is not charged with."""
        left = self._scope.deadline - anyio.current_time()
        self._scope.deadline = math.inf
        try:
            yield
        finally:
            self._scope.deadline = anyio.current_time() + left

    def fault(self, failure: TrialFailed, detail: str) -> FailureCause:
        spent = self.usage if self.usage != Usage() else None
        return FailureCause(
            kind=failure.kind, stage=self.current, detail=detail, fatal=failure.fatal, usage=spent
        )
