"""Runs each session as a task on a Dask cluster."""

import secrets
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager

import anyio

from sweeper.errors import SweeperError
from sweeper.log import log
from sweeper.settings.declarations import Settings
from sweeper.settings.roles import roles_of
from sweeper.supervisor.cluster.archive import pack
from sweeper.supervisor.cluster.link import Link
from sweeper.supervisor.cluster.pool import Pool
from sweeper.supervisor.cluster.scheduler import Scheduler, Unanswered, connect
from sweeper.supervisor.cluster.wire import SILENCE_SECONDS
from sweeper.worker.messages import Start

_PAUSE_SECONDS = 0.5


@asynccontextmanager
async def open_cluster(settings: Settings) -> AsyncIterator["ClusterLauncher"]:
    assert settings.scheduler
    if any(role.resolved.model_path for role in roles_of(settings).values()):
        raise SweeperError(
            "--judge embedded:PATH cannot be used with --scheduler, since the file does not "
            "travel. Serve the model, and use --judge openai-chat:MODEL with --base-url."
        )
    archive = await anyio.to_thread.run_sync(pack, settings, abandon_on_cancel=True)
    async with connect(settings.scheduler) as scheduler:
        pool = Pool(scheduler, settings)
        await pool.admit_all()
        yield ClusterLauncher(scheduler, pool, archive, settings.max_outage)


class ClusterLauncher:
    def __init__(self, scheduler: Scheduler, pool: Pool, archive: bytes, max_outage: float) -> None:
        self.hosts = max(1, len(pool.admitted))
        self._scheduler = scheduler
        self._pool = pool
        self._archive = archive
        self._max_outage = max_outage
        self._running = 0

    @asynccontextmanager
    async def launch(self, start: Start, on_log: Callable[[bytes], None]) -> AsyncIterator[Link]:
        """The stall timeout starts once the worker does: after a slot, the files and a model."""
        link, placed = await self._place(start, on_log)
        self._running += 1
        try:
            async with placed, anyio.create_task_group() as tasks:
                log.info("session placed", run=start.run_id, session=start.session, host=link.host)
                link.send_archive(self._archive)
                await link.send(start)
                tasks.start_soon(link.carry)
                await link.started.wait()
                yield link
                tasks.cancel_scope.cancel()
        finally:
            self._running -= 1
        if link.broken:
            self._pool.set_back(link.host)
        elif link.fatal:
            self._pool.refuse(link.host, link.fatal)

    async def _place(
        self, start: Start, on_log: Callable[[bytes], None]
    ) -> tuple[Link, AsyncExitStack]:
        """Waiting behind this run's own sessions has no limit, since each of them has its own."""
        limit, idle_since = self._max_outage, anyio.current_time()
        seconds, told = float(SILENCE_SECONDS), False
        while True:
            if host := await self._pool.take():
                if placed := await self._try(host, start, on_log, seconds):
                    return placed
                # Each new task joins the back of the host's queue, so each waits longer.
                left = idle_since + limit - anyio.current_time()
                seconds = max(SILENCE_SECONDS, min(2 * seconds, left))
            if self._running:
                idle_since = anyio.current_time()
            elif anyio.current_time() - idle_since > max(limit, SILENCE_SECONDS):
                raise SweeperError(
                    f"No worker of {self._scheduler.address} was free within --max-outage "
                    f"({limit:g} s). Add or free one, and resume the run."
                )
            if not told:
                log.warning("waiting for a free Dask worker", session=start.session)
                told = True
            await anyio.sleep(_PAUSE_SECONDS)

    async def _try(
        self, host: str, start: Start, on_log: Callable[[bytes], None], seconds: float
    ) -> tuple[Link, AsyncExitStack] | None:
        name = f"sweeper-{start.run_id}-{start.session}-{start.launch}-{secrets.token_hex(4)}"
        link = Link(self._scheduler, host, name, on_log)
        async with AsyncExitStack() as stack:
            stack.callback(self._pool.release, host)
            try:
                task = stack.enter_context(self._scheduler.task(host, name))
                stack.push_async_callback(link.stop, task)
                if await link.await_slot(seconds):
                    return link, stack.pop_all()
            except Unanswered:
                link.broken = True
            self._pool.set_back(host)
        return None
