"""Runs each session as a child process on this machine."""

import glob
import os
import shutil
import signal
import sys
import tempfile
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import anyio
import psutil
from anyio.abc import Process
from anyio.streams.buffered import BufferedByteReceiveStream

from sweeper.commands.strays import is_alive
from sweeper.supervisor.launcher import WorkerGone
from sweeper.worker.messages import EVENTS, LONGEST_MESSAGE, Event, Order, Ready, Start, encode

_GRACE_SECONDS = 1.5


class LocalLauncher:
    hosts = 1

    def __init__(self, environ: Mapping[str, str]) -> None:
        self._environ = environ

    @asynccontextmanager
    async def launch(
        self, start: Start, on_log: Callable[[bytes], None]
    ) -> AsyncIterator["_LocalWorker"]:
        scratch = tempfile.mkdtemp(prefix=_scratch_prefix(start.run_id))
        # Playwright's and Chromium's own temporary files then go when the profile does.
        environ = {**self._environ, "TMPDIR": scratch, "DEBUG": "pw:browser"}
        page = "static" if start.listed else "chromium"
        try:
            with anyio.CancelScope(shield=True):
                process = await anyio.open_process(
                    [sys.executable, "-P", "-m", "sweeper.worker", scratch, page],
                    env=environ,
                    start_new_session=True,
                )
            worker = _LocalWorker(process, scratch)
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(worker.drain_log, on_log)
                try:
                    await worker.send(start)
                    yield worker
                finally:
                    with anyio.CancelScope(shield=True):
                        await worker.end()
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def remove_stale_profiles(run_id: str) -> None:
    """Call with the run's lock held: no live worker then has a profile of this run."""
    for scratch in Path(tempfile.gettempdir()).glob(f"{glob.escape(_scratch_prefix(run_id))}*"):
        shutil.rmtree(scratch, ignore_errors=True)


def _scratch_prefix(run_id: str) -> str:
    return f"sweeper-{run_id}-"


class _LocalWorker:
    def __init__(self, process: Process, scratch: str) -> None:
        assert process.stdin
        assert process.stdout
        self._process = process
        self._profile_flag = f"--user-data-dir={scratch}/"
        self._stdin = process.stdin
        self._events = BufferedByteReceiveStream(process.stdout)
        self._recorded: tuple[tuple[int, float], ...] = ()
        self._draining = anyio.CancelScope()

    async def send(self, order: Order) -> None:
        with suppress(anyio.BrokenResourceError, anyio.ClosedResourceError, OSError):
            await self._stdin.send(encode(order))

    async def receive(self) -> Event:
        try:
            line = await self._events.receive_until(b"\n", LONGEST_MESSAGE)
        except (anyio.IncompleteRead, anyio.DelimiterNotFound):
            raise WorkerGone("the worker process ended unasked") from None
        event = EVENTS.validate_json(line)
        if isinstance(event, Ready):
            self._recorded = event.processes
        return event

    async def drain_log(self, on_log: Callable[[bytes], None]) -> None:
        assert self._process.stderr
        with self._draining, suppress(anyio.ClosedResourceError):
            async for chunk in self._process.stderr:
                on_log(chunk)

    async def end(self) -> None:
        """Let the worker end its own processes, then kill whatever it could not."""
        with anyio.move_on_after(_GRACE_SECONDS):
            with suppress(OSError):
                await self._stdin.aclose()
            if self._process.returncode is None:
                with suppress(ProcessLookupError):
                    self._process.send_signal(signal.SIGCONT)
            await self._process.wait()
        victims = self._survivors()
        for victim in victims:
            with suppress(psutil.Error):
                victim.kill()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)
        with anyio.move_on_after(_GRACE_SECONDS):
            # A browser that is still dying, or starting, would write its profile again.
            while victims := [*filter(is_alive, victims), *self._strays()]:
                for victim in victims:
                    with suppress(psutil.Error):
                        victim.kill()
                await anyio.sleep(0.01)
            await self._process.aclose()
        self._draining.cancel()

    def _strays(self) -> list[psutil.Process]:
        """A browser that a killed worker had not yet reported is known by its profile."""
        if self._process.returncode == 0:
            return []
        found = []
        for process in psutil.process_iter():
            with suppress(psutil.Error):
                if self._profile_flag in " ".join(process.cmdline()):
                    found += [process, *process.children(recursive=True)]
        return found

    def _survivors(self) -> list[psutil.Process]:
        """Chromium has a process group of its own, so it is found by pid and start time."""
        known: list[tuple[int, float | None]] = list(self._recorded)
        if self._process.returncode is None:
            known.append((self._process.pid, None))
        found = []
        for pid, started in known:
            with suppress(psutil.Error):
                process = psutil.Process(pid)
                if started in (None, process.create_time()):
                    found += [process, *process.children(recursive=True)]
        return found
