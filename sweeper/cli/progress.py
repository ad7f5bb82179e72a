"""Shows progress: a live bar on a terminal, and a log line now and then anywhere else."""

import asyncio
import datetime
import signal
import sys
import time
from collections.abc import Awaitable, Callable
from pathlib import Path
from types import TracebackType
from typing import TypeVar

import anyio
from rich import progress as bars
from rich.console import Console

from sweeper.cli.output import start_logging
from sweeper.errors import Stopped
from sweeper.log import log
from sweeper.progress import Progress

_SECONDS_BETWEEN_LINES = 10

Result = TypeVar("Result")


class ProgressDisplay:
    def __init__(self, *, live: bool) -> None:
        self.folder: Path | None = None
        self._bars = bars.Progress(
            bars.TextColumn("{task.description}", markup=False),
            bars.BarColumn(),
            bars.TextColumn("{task.fields[amount]}"),
            bars.TimeElapsedColumn(),
            bars.TextColumn("ETA"),
            bars.TimeRemainingColumn(),
            console=Console(stderr=True),
            disable=not live,
            transient=True,
            redirect_stdout=False,
            refresh_per_second=4,
            speed_estimate_period=300,
        )
        self._live = live
        self._tasks: dict[str, bars.Task] = {}
        self._last_line = time.monotonic()

    def __enter__(self) -> "ProgressDisplay":
        if self._live:
            self._bars.start()
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, traceback: TracebackType | None
    ) -> None:
        if self._live:
            self._bars.stop()

    def __call__(self, progress: Progress) -> None:
        self.folder = progress.folder or self.folder
        scale, unit = (10**6, " MB") if progress.unit == "bytes" else (1, "")
        total = f"/{progress.total // scale}" if progress.total else ""
        amount = f"{progress.done // scale}{total}{unit}"
        if progress.label not in self._tasks:
            self._bars.add_task(progress.label, total=None, completed=progress.done, amount=amount)
            self._tasks[progress.label] = self._bars.tasks[-1]
        task = self._tasks[progress.label]
        self._bars.update(task.id, completed=progress.done, total=progress.total, amount=amount)
        if not self._live and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            left = task.time_remaining
            eta = "unknown" if left is None else str(datetime.timedelta(seconds=left))
            log.info("progress", of=progress.label, done=amount, eta=eta)


def run_with_progress(
    work: Callable[[ProgressDisplay], Awaitable[Result]], *, json_logs: bool = False
) -> Result:
    """Raises Stopped once SIGINT or SIGTERM has cancelled the work and it has cleaned up."""
    live = sys.stderr.isatty() and not json_logs
    start_logging(as_json=json_logs, live=live)
    numbers = (signal.SIGINT, signal.SIGTERM)

    async def until_signalled() -> Result:
        received: list[int] = []

        def stop(number: int) -> None:
            received.append(number)
            scope.cancel()

        with anyio.CancelScope() as scope, ProgressDisplay(live=live) as display:
            for number in numbers:
                asyncio.get_running_loop().add_signal_handler(number, stop, number)
            return await work(display)
        raise Stopped(received[0], display.folder)

    return anyio.run(until_signalled)
