"""The Python API. The command line is built on it."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from sweeper.analysis.status import Status, status_of
from sweeper.analysis.summary import Report, summarise
from sweeper.model.config import merge
from sweeper.model.errors import SweeperError
from sweeper.model.judging import check_key
from sweeper.model.progress import OnProgress
from sweeper.model.records import Failure, Trial, now
from sweeper.model.run import RunData, RunInfo
from sweeper.model.settings import Settings
from sweeper.report.files import write_reports
from sweeper.report.metrics import metrics
from sweeper.store.atomic import replace_file
from sweeper.store.folder import RunFolder, newest_run, runs_in
from sweeper.supervisor.checks import check_request
from sweeper.supervisor.experiment import Request, describe_new_run, describe_resumed_run
from sweeper.supervisor.local import LocalLauncher
from sweeper.supervisor.schedule import (
    new_folder,
    refuse_to_overwrite,
    remove_old_runs,
    unfinished_run,
)
from sweeper.supervisor.sweep import sweep

StrPath = str | os.PathLike[str]


class Run:
    """A run folder, as it was when it was first read."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        self._folder = RunFolder(self.path)

    @cached_property
    def _data(self) -> RunData:
        with _naming_file_errors():
            return self._folder.load()

    @cached_property
    def report(self) -> Report:
        """The content of `report.json`, computed from the journals."""
        return summarise(self._data, self._data.info.settings)

    def trials(self) -> Iterator[Trial]:
        """Each measured trial, read from disk one at a time."""
        return self._folder.trials.read()

    def failures(self) -> Iterator[Failure]:
        return self._folder.failures.read()

    def status(self) -> Status:
        alive = self._folder.is_running()
        return status_of(self._data, alive, now())

    def write_reports(self) -> None:
        with _naming_file_errors():
            write_reports(self._folder, self.report)


def load_run(path: StrPath | None = None) -> Run:
    """Open a run folder; by default the newest."""
    with _naming_file_errors():
        folder = RunFolder(Path(path)) if path else _newest(Request({}, os.environ))
        folder.info()
    return Run(folder.path)


async def run(
    suite: StrPath | None = None,
    *,
    out: StrPath | None = None,
    config: StrPath | None = None,
    resume: bool = False,
    auto_resume: bool = False,
    on_progress: OnProgress = lambda _: None,
    **settings: Any,
) -> Run:
    """Measure, as `sweeper run` does. Each of its flags is a keyword, such as `fail_under=0.9`.

    Raises SweeperError if the run cannot start. One that starts and cannot finish is returned,
    with `report.gate.exit_code` 2. Cancelling it leaves a run that can be resumed.
    """
    if suite and Path(suite).suffix.lower() == ".toml":
        suite, config = None, suite
    flags = {**settings, "suite": suite and Path(suite)}
    request = Request(flags, dict(os.environ), Path(config) if config else None)
    target = RunFolder(Path(out)) if out else None
    with _naming_file_errors():
        if resume and auto_resume:
            raise SweeperError("Pass either --resume or --auto-resume.")
        if resume:
            folder = target or _newest(request)
            info = describe_resumed_run(folder.info(), request)
        else:
            info = describe_new_run(request, scheduled=auto_resume)
        check_request(info)
        if not resume:
            check_key(info.settings, request.environ)
            unfinished = _auto_resumed(info, target) if auto_resume else None
            folder = unfinished or target or new_folder(info)
            if unfinished:
                kept = unfinished.info().model_dump(include={"id", "created_at", "date"})
                info, resume = info.model_copy(update=kept), True
        with folder.locked():
            if not resume:
                refuse_to_overwrite(folder)
            result = await _sweep_and_report(folder, info, request, on_progress)
        if info.settings.keep:
            remove_old_runs(info.settings.runs_dir, info.settings.keep, folder)
    return result


async def _sweep_and_report(
    folder: RunFolder, info: RunInfo, request: Request, on_progress: OnProgress
) -> Run:
    result = Run(folder.path)

    def report() -> None:
        result.write_reports()
        if path := info.settings.metrics_file:
            replace_file(path, metrics(result.report))

    try:
        await sweep(folder, info, LocalLauncher(request.environ), on_progress)
    except BaseException:
        # What stopped the sweep matters more than a report that cannot be written after it.
        with suppress(SweeperError, OSError):
            report()
        raise
    report()
    return result


def _auto_resumed(info: RunInfo, target: RunFolder | None) -> RunFolder | None:
    if target is None:
        return unfinished_run(info, runs_in(info.settings.runs_dir))
    return unfinished_run(info, [target] if target.exists else [])


def _newest(request: Request) -> RunFolder:
    layers = request.with_default_config().layers()
    return newest_run(merge(Settings, *(layer.only("runs_dir") for layer in layers)).runs_dir)


@contextmanager
def _naming_file_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        place = error.filename or "The run folder"
        raise SweeperError(
            f"{place}: {error.strerror or error}. Free some space or mend the path or its "
            "permissions, then try again; what was measured is kept."
        ) from error
