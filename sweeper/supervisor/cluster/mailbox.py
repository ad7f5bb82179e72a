"""On a host: passes bytes between the Dask worker's event loop and a session's thread."""

import asyncio
import time
from contextlib import suppress

import anyio
from anyio.streams.buffered import BufferedByteReceiveStream

from sweeper.supervisor.cluster.wire import BEAT_SECONDS, SILENCE_SECONDS, Phase, Pulled, take_piece

_LONGEST_LOG = 2 * 2**20


class Mailbox:
    """Made on the session's loop. `push`, `pull` and `stop` are called on Dask's."""

    def __init__(self, dask_loop: asyncio.AbstractEventLoop) -> None:
        self._dask_loop = dask_loop
        self._session_loop = asyncio.get_running_loop()
        self._pushed, self._received = anyio.create_memory_object_stream[bytes](float("inf"))
        self.inbox = BufferedByteReceiveStream(self._received)
        self._stopped = asyncio.Event()
        self._heard_at = time.monotonic()
        self._phase: Phase = "preparing"
        self._events, self._log = bytearray(), bytearray()
        self._news = asyncio.Event()
        # The first pull only asks whether the task has started, and must not wait.
        self._news.set()

    @property
    def abandoned(self) -> bool:
        return time.monotonic() - self._heard_at > SILENCE_SECONDS

    def push(self, data: bytes) -> None:
        self._session_loop.call_soon_threadsafe(self._pushed.send_nowait, data)

    def stop(self) -> None:
        self._session_loop.call_soon_threadsafe(self._stopped.set)

    async def pull(self) -> Pulled:
        self._heard_at = time.monotonic()
        if not (self._events or self._log):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._news.wait(), BEAT_SECONDS)
        self._news.clear()
        events, log = take_piece(self._events), take_piece(self._log)
        unsent = self._phase == "ended" and (self._events or self._log)
        return Pulled(phase="running" if unsent else self._phase, events=events, log=log)

    def post(self, *, events: bytes = b"", log: bytes = b"", phase: Phase | None = None) -> None:
        def store() -> None:
            self._events += events
            self._log += log
            del self._log[:-_LONGEST_LOG]
            self._phase = phase or self._phase
            self._news.set()

        # Dask's loop closes first when its worker shuts down.
        with suppress(RuntimeError):
            self._dask_loop.call_soon_threadsafe(store)

    async def until_unwanted(self) -> None:
        while not (self._stopped.is_set() or self.abandoned):
            with anyio.move_on_after(BEAT_SECONDS):
                await self._stopped.wait()

    def close(self) -> None:
        self._pushed.close()
        self._received.close()
