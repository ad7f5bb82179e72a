"""The supervisor's end of one launch on one host."""

import asyncio
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import anyio

from sweeper.supervisor.cluster.scheduler import Scheduler, Unanswered, within
from sweeper.supervisor.cluster.wire import SIZE_BYTES, take_piece
from sweeper.supervisor.launcher import WorkerGone
from sweeper.worker.messages import EVENTS, Event, Lost, Order, encode

_STOP_SECONDS = 2.5
_LONGEST_PAUSE = 0.5


class Link:
    def __init__(
        self, scheduler: Scheduler, host: str, name: str, on_log: Callable[[bytes], None]
    ) -> None:
        self.host = host
        self.started = anyio.Event()
        """Set once the worker runs, or it is known that it never will."""
        self.broken = False
        """The host stopped answering."""
        self.fatal: str | None = None
        """Why the worker cannot run on this host."""
        self._scheduler = scheduler
        self._name = name
        self._on_log = on_log
        self._unsent = bytearray()
        self._has_unsent = asyncio.Event()
        self._events: asyncio.Queue[bytes | WorkerGone] = asyncio.Queue()

    async def await_slot(self, seconds: float) -> bool:
        """Whether Dask starts the task in time. Raises Unanswered."""
        pause = 0.01
        with anyio.move_on_after(seconds):
            while True:
                reply = await self._scheduler.request(self.host, self._name, "pull")
                if reply["phase"] != "absent":
                    return True
                await anyio.sleep(pause := min(2 * pause, _LONGEST_PAUSE))
        return False

    def send_archive(self, archive: bytes) -> None:
        self._unsent += len(archive).to_bytes(SIZE_BYTES)
        self._unsent += archive

    async def send(self, order: Order) -> None:
        self._unsent += encode(order)
        self._has_unsent.set()

    async def receive(self) -> Event:
        line = await self._events.get()
        if isinstance(line, WorkerGone):
            raise line
        event = EVENTS.validate_json(line)
        if isinstance(event, Lost):
            fault = event.fault.model_copy(update={"detail": self._here(event.fault.detail)})
            self.fatal = fault.detail if fault.fatal else None
            return event.model_copy(update={"fault": fault})
        return event

    async def carry(self) -> None:
        """Move bytes both ways. No request is sent twice, so a failed one ends the launch."""
        cause = "the worker process ended unasked"
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._push)
                await self._pull()
                tasks.cancel_scope.cancel()
        except* Unanswered as errors:
            self.broken = True
            cause = f"the Dask worker was lost ({errors.exceptions[0]})"
        self._events.put_nowait(WorkerGone(self._here(cause)))
        self.started.set()

    async def stop(self, task: Any) -> None:
        """A host that this does not reach stops by itself, once the heartbeat has ceased."""
        if self.broken:
            return
        with anyio.move_on_after(_STOP_SECONDS, shield=True), suppress(Unanswered):
            reply = await self._scheduler.request(self.host, self._name, "stop")
            if reply["phase"] != "absent":
                await within(_STOP_SECONDS, task)

    async def _push(self) -> None:
        while True:
            await self._has_unsent.wait()
            self._has_unsent.clear()
            while piece := take_piece(self._unsent):
                await self._scheduler.request(self.host, self._name, "push", piece)

    async def _pull(self) -> None:
        partial = bytearray()
        while True:
            reply = await self._scheduler.request(self.host, self._name, "pull")
            if reply["phase"] == "absent":
                raise Unanswered("it no longer has the session")
            if reply["log"]:
                self._on_log(bytes(reply["log"]))
            *ends, rest = bytes(reply["events"]).split(b"\n")
            for end in ends:
                self._events.put_nowait(bytes(partial) + end)
                partial.clear()
            partial += rest
            if reply["phase"] == "ended":
                return
            if reply["phase"] == "running":
                self.started.set()

    def _here(self, detail: str) -> str:
        return f"{self.host}: {detail}"
