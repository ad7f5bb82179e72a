"""The seam between the supervisor and wherever its workers run."""

from collections.abc import Callable, Iterator
from contextlib import AbstractAsyncContextManager, contextmanager
from typing import Protocol

from sweeper.worker.messages import Event, Order, Start


class WorkerGone(Exception):
    """The worker's channel closed without a last word."""


@contextmanager
def first_cause() -> Iterator[None]:
    """A task group wraps what it raises, and callers want the error itself."""
    try:
        yield
    except ExceptionGroup as group:
        cause: Exception = group
        while isinstance(cause, ExceptionGroup):
            cause = cause.exceptions[0]
        raise cause from None


class Worker(Protocol):
    async def send(self, order: Order) -> None:
        """Never raises: a worker that is gone is noticed by `receive`."""
        ...

    async def receive(self) -> Event:
        """The next event, or WorkerGone."""
        ...


class SessionLauncher(Protocol):
    @property
    def hosts(self) -> int:
        """How many sessions run at once, unless the user says."""
        ...

    def launch(
        self, start: Start, on_log: Callable[[bytes], None]
    ) -> AbstractAsyncContextManager[Worker]:
        """Start a worker. On leaving the block, it and its browser and profile are gone."""
        ...
