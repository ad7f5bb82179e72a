"""Which Dask workers may run sessions, and which of them gets the next one."""

import asyncio
import math
import os
import pkgutil
from collections import Counter

import anyio

from sweeper.errors import SweeperError
from sweeper.log import log
from sweeper.settings.declarations import Settings
from sweeper.supervisor.cluster.host import enlist
from sweeper.supervisor.cluster.scheduler import Scheduler, Unanswered
from sweeper.supervisor.cluster.wire import SILENCE_SECONDS, VERSION
from sweeper.supervisor.launcher import first_cause

_IMPORT_SECONDS = 60
_LOADED_VERSION = "sweeper.supervisor.cluster.host:wire.VERSION"


class Pool:
    def __init__(self, scheduler: Scheduler, settings: Settings) -> None:
        self.admitted: set[str] = set()
        self._scheduler = scheduler
        self._settings = settings
        self._refused: dict[str, str] = {}
        self._held: Counter[str] = Counter()
        self._setbacks: Counter[str] = Counter()

    async def admit_all(self) -> None:
        """A host that is set up wrongly stops a run before it starts. A silent one is left out."""

        async def admit(host: str) -> None:
            if not await self._admit(host) and host in self._refused:
                raise SweeperError(self._refused[host])

        workers = await self._scheduler.workers()
        with first_cause():
            async with anyio.create_task_group() as checks:
                for host in workers:
                    checks.start_soon(admit, host)
        # A cluster with no workers at all may be scaled to zero, and a session waits for one.
        if workers and not self.admitted:
            raise SweeperError(
                f"The cluster at {self._scheduler.address} has no workers that answer. "
                f"Start one with `dask worker {self._scheduler.address}`."
            )

    async def take(self) -> str | None:
        """The free host with the fewest sessions, if any is free. Give it back with `release`."""
        workers = await self._scheduler.workers()
        if not workers:
            self._scheduler.ask_for_a_worker()
        usable = {host: threads for host, threads in workers.items() if host not in self._refused}
        if workers and not usable:
            raise SweeperError(self._refused[next(iter(workers))])
        share = math.ceil((self._settings.parallel_sessions or 1) / max(1, len(usable)))
        free = [host for host, threads in usable.items() if self._held[host] < min(share, threads)]
        if not free:
            return None
        host = min(free, key=lambda host: (self._held[host], self._setbacks[host], host))
        self._held[host] += 1
        if host in self.admitted or await self._admit(host):
            return host
        if host in self._refused:
            log.warning("host left out", cause=self._refused[host])
        self.release(host)
        return None

    def release(self, host: str) -> None:
        self._held[host] -= 1

    def set_back(self, host: str) -> None:
        """Prefer other hosts from now on, and check this one again before it is used."""
        self._setbacks[host] += 1
        self.admitted.discard(host)

    def refuse(self, host: str, cause: str) -> None:
        """The last good host is kept, and `--max-restarts` decides as it does in a local run."""
        if self.admitted - {host}:
            self.admitted.discard(host)
            self._refused[host] = cause

    async def _admit(self, host: str) -> bool:
        try:
            problem = await self._problem(host)
        except Unanswered as error:
            log.warning("host does not answer", host=host, cause=str(error))
            self.set_back(host)
            return False
        if problem:
            self._refused[host] = f"{host}: {problem}"
        else:
            self.admitted.add(host)
        return not problem

    async def _problem(self, host: str) -> str | None:
        """Until its version is known, a host is asked to run only the standard library."""
        run, wanted = self._scheduler.run, self._settings.browser
        await run(host, SILENCE_SECONDS, os.getpid)
        found = await run(
            host, _IMPORT_SECONDS, asyncio.to_thread, pkgutil.resolve_name, _LOADED_VERSION
        )
        if found != VERSION:
            has = f"has sweeper {found}"
            if isinstance(found, Exception):
                has = f"cannot import sweeper ({found})"
            return f"this Dask worker {has}. Install sweeper {VERSION} there, and restart it."
        public = self._settings.as_saved().model_dump_json()
        checked = await run(host, _IMPORT_SECONDS, enlist, public)
        if isinstance(checked, Exception):
            return f"its check failed ({checked}). Install the same build of sweeper there."
        problem, browser = checked
        if wanted and browser and not browser.endswith(wanted):
            log.warning("--browser is not on this host", host=host, using=browser)
        return str(problem) if problem else None
