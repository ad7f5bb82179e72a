"""The supervisor's connection to Dask. Every call has a deadline."""

import asyncio
import logging
import operator
import os
import pkgutil
import re
import warnings
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any

import anyio
import distributed
from distributed.protocol.serialize import to_serialize
from distributed.versions import VersionMismatchWarning
from pydantic import SecretBytes

from sweeper.errors import SweeperError
from sweeper.supervisor.cluster import wire

_ADDRESS = re.compile(r"((tcp|tls)://)?([\w.-]+|\[[\da-f:.]+\]):\d{1,5}")
_CLOSE_SECONDS = 1
_TASK = "sweeper.supervisor.cluster.host:run_task"


class Unanswered(Exception):
    """The scheduler or a Dask worker is gone or silent."""


async def within(seconds: float, call: Awaitable[Any]) -> Any:
    """Dask's code outlives some cancellations, so it runs in a task that nothing waits for."""
    task = asyncio.ensure_future(call)
    task.add_done_callback(lambda done: done.cancelled() or done.exception())
    try:
        await asyncio.wait([task], timeout=seconds)
        if not task.done() or task.cancelled():
            raise Unanswered(f"no answer in {seconds:g} s")
        if error := task.exception():
            raise Unanswered(str(error)[:300] or type(error).__name__) from error
        return task.result()
    finally:
        task.cancel()


class Scheduler:
    def __init__(self, client: Any, address: str) -> None:
        self._client = client
        self.address = address
        self._demand: Any = None

    async def workers(self) -> dict[str, int]:
        """The address and thread count of each Dask worker that takes tasks."""
        try:
            found = await within(wire.SILENCE_SECONDS, self._ask("identity", n_workers=-1))
        except Unanswered as error:
            raise SweeperError(
                f"The scheduler at {self.address} was lost ({error}). Start it again and resume "
                "the run; what was measured is kept."
            ) from None
        workers = found["workers"].items()
        return {at: info["nthreads"] for at, info in workers if info["status"] == "running"}

    def ask_for_a_worker(self) -> None:
        """An adaptive cluster grows only for a waiting task, and keeps a worker for its result."""
        if self._demand is None and self._client.status == "running":
            self._demand = self._client.submit(os.getpid, pure=False)

    async def run(self, host: str, seconds: float, function: Callable[..., Any], *args: Any) -> Any:
        """The result of a call outside the host's task slots, or the exception that it raised."""

        async def call() -> Any:
            results = await self._client.run(function, *args, workers=[host], on_error="return")
            if isinstance(results[host], OSError):
                raise results[host]
            return results[host]

        return await within(seconds, call())

    async def request(
        self, host: str, name: str, verb: wire.Verb, data: bytes = b""
    ) -> wire.Pulled:
        # Dask's debug log prints each message, and this one then shows no content.
        hidden = to_serialize(SecretBytes(data))  # type: ignore[no-untyped-call]
        message = {"op": wire.HANDLER, "name": name, "verb": verb, "data": hidden}
        asking = self._ask("proxy", msg=message, worker=host)
        reply: wire.Pulled = await within(wire.SILENCE_SECONDS, asking)
        return reply

    @contextmanager
    def task(self, host: str, name: str) -> Iterator[Any]:
        """The task's function is looked up on the host, so the scheduler needs no sweeper."""
        if self._client.status != "running":
            raise Unanswered("the connection to the scheduler is closed")
        pinned = {"workers": [host], "allow_other_workers": False}
        function = self._client.submit(pkgutil.resolve_name, _TASK, key=f"load-{name}", **pinned)
        task = self._client.submit(operator.call, function, name, key=name, **pinned)
        try:
            yield task
        finally:
            task.release()
            function.release()

    async def _ask(self, operation: str, **arguments: Any) -> Any:
        if self._client.scheduler is None:
            raise ConnectionError("the connection is closed")
        return await getattr(self._client.scheduler, operation)(**arguments)


@asynccontextmanager
async def connect(given: str) -> AsyncIterator[Scheduler]:
    address = given.lower().rstrip("/")
    if not _ADDRESS.fullmatch(address):
        raise SweeperError(
            f'--scheduler "{given}" is not an address. Write tcp://HOST:PORT or tls://HOST:PORT.'
        )
    client: Any = None

    async def start() -> None:
        nonlocal client
        client = distributed.Client(  # type: ignore[no-untyped-call]
            address, asynchronous=True, set_as_default=False, name="sweeper"
        )
        await client
        # Any task on the cluster can write to its clients' stdout and stderr.
        client.unsubscribe_topic("print")
        client.unsubscribe_topic("warn")

    _silence_dask()
    try:
        try:
            await within(wire.SILENCE_SECONDS, start())
        except Unanswered as error:
            raise SweeperError(
                f"The scheduler at {address} cannot be reached ({error}). Check --scheduler, "
                "that it is running, and Dask's TLS settings if it uses TLS."
            ) from None
        yield Scheduler(client, address)
    finally:
        if client:
            with anyio.CancelScope(shield=True), suppress(Unanswered):
                await within(_CLOSE_SECONDS, client.close())


def _silence_dask() -> None:
    """Dask's log goes to the root logger, not stderr. For good, as a closed client still logs."""
    warnings.filterwarnings("ignore", category=VersionMismatchWarning)
    names = [n for n in logging.root.manager.loggerDict if n.startswith(("distributed", "tornado"))]
    for logger in map(logging.getLogger, names):
        if logger.handlers:
            logger.handlers, logger.propagate = [logging.NullHandler()], True
