"""Shows progress: a live bar on a terminal, and a log line now and then anywhere else."""

import datetime
import time
from pathlib import Path
from types import TracebackType

from rich import progress as bars
from rich.console import Console

from sweeper.model.log import log
from sweeper.model.progress import Progress

_SECONDS_BETWEEN_LINES = 10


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
        self.folder = progress.folder
        scale, unit = (10**6, " MB") if progress.unit == "bytes" else (1, "")
        total = f"/{progress.total // scale}" if progress.total else ""
        amount = f"{progress.done // scale}{total}{unit}"
        if progress.label not in self._tasks:
            self._bars.add_task(progress.label, completed=progress.done, amount=amount)
            self._tasks[progress.label] = self._bars.tasks[-1]
        task = self._tasks[progress.label]
        self._bars.update(task.id, completed=progress.done, total=progress.total, amount=amount)
        if not self._live and time.monotonic() - self._last_line > _SECONDS_BETWEEN_LINES:
            self._last_line = time.monotonic()
            left = task.time_remaining
            eta = "unknown" if left is None else str(datetime.timedelta(seconds=left))
            log.info("progress", of=progress.label, done=amount, eta=eta)
