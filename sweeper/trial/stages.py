"""Where a trial is, how long it has left, and how it fails."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import anyio

from sweeper.model.messages import Fault
from sweeper.model.records import FailureKind, Usage


class TrialFailed(Exception):
    """The harness could not measure."""

    def __init__(self, kind: FailureKind, detail: str, *, fatal: bool = False) -> None:
        super().__init__(detail)
        self.kind = kind
        self.fatal = fatal


class Stages:
    """One attempt's progress. It outlives the attempt, so that a failure can say where it was."""

    def __init__(self) -> None:
        self.current = "open"
        self.usage = Usage()
        self._scope = anyio.CancelScope()

    @contextmanager
    def deadline(self, seconds: float) -> Iterator[None]:
        with anyio.move_on_after(seconds) as self._scope:
            yield
        if self._scope.cancelled_caught:
            raise TrialFailed("trial_timeout", f"the trial did not end in {seconds:g} s")

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Time that the trial is not charged with."""
        left = self._scope.deadline - anyio.current_time()
        self._scope.deadline = math.inf
        try:
            yield
        finally:
            self._scope.deadline = anyio.current_time() + left

    def fault(self, failure: TrialFailed, detail: str) -> Fault:
        spent = self.usage if self.usage != Usage() else None
        return Fault(
            kind=failure.kind, stage=self.current, detail=detail, fatal=failure.fatal, usage=spent
        )
