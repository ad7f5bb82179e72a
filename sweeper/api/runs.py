"""The Python API. The command line is built on it."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from sweeper.analysis.smoke import Smoke
from sweeper.analysis.spending import Estimate, estimate
from sweeper.analysis.status import Status, status_of
from sweeper.analysis.summary import Report, summarise
from sweeper.model.base import Frozen
from sweeper.model.errors import SweeperError
from sweeper.model.keys import check_key, environment_for
from sweeper.model.manifest import Manifest
from sweeper.model.progress import OnProgress
from sweeper.model.records import Failure, Trial, is_pass, now
from sweeper.model.run import RunData, RunInfo, State
from sweeper.report.files import write_reports
from sweeper.report.metrics import metrics
from sweeper.store.atomic import replace_file
from sweeper.store.folder import RunFolder
from sweeper.supervisor import tryout
from sweeper.supervisor.experiment import Request, StrPath
from sweeper.supervisor.launcher import SessionLauncher
from sweeper.supervisor.local import LocalLauncher
from sweeper.supervisor.schedule import (
    choose_run,
    new_folder,
    newest,
    refuse_to_overwrite,
    remove_old_runs,
)
from sweeper.supervisor.sweep import sweep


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
        folder = RunFolder(Path(path)) if path else newest(Request.of())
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
    with _naming_file_errors():
        request = Request.of(suite, config, settings)
        info, continued = choose_run(request, out, resume=resume, auto_resume=auto_resume)
        environ = environment_for(info.settings, request.environ)
        if continued is None:
            check_key(info.settings, environ)
        folder = continued or (RunFolder(Path(out)) if out else new_folder(info))
        with folder.locked():
            if continued is None:
                refuse_to_overwrite(folder)
            result = await _sweep_and_report(folder, info, LocalLauncher(environ), on_progress)
        if info.settings.keep:
            remove_old_runs(info.settings.runs_dir, info.settings.keep, folder)
    return result


def dry_run(
    suite: StrPath | None = None,
    *,
    out: StrPath | None = None,
    config: StrPath | None = None,
    resume: bool = False,
    auto_resume: bool = False,
    **settings: Any,
) -> Estimate:
    """What `run` would measure with the same arguments. Nothing is sent, started or written."""
    with _naming_file_errors():
        request = Request.of(suite, config, settings)
        info, continued = choose_run(request, out, resume=resume, auto_resume=auto_resume)
        data = continued.load(info) if continued else RunData(info, State(), [], [], {})
    return estimate(
        data.plan, info.settings, data.missing, next(iter(data.manifests.values()), None)
    )


class Tried(Frozen):
    passed: bool
    trial: Trial
    manifests: dict[str, Manifest]


async def trial(
    said: str,
    *,
    suite: StrPath | None = None,
    config: StrPath | None = None,
    arm: str | None = None,
    on_progress: OnProgress = lambda _: None,
    **settings: Any,
) -> Tried:
    with _naming_file_errors():
        measured = await tryout.try_one(Request.of(suite, config, settings), said, arm, on_progress)
    tried = measured.trial
    return Tried(
        passed=tried.outcome == "ok" or is_pass(tried.kind, tried.outcome),
        trial=tried,
        manifests={manifest.hash: manifest for manifest in measured.manifests},
    )


async def smoke(
    suite: StrPath | None = None,
    *,
    config: StrPath | None = None,
    on_progress: OnProgress = lambda _: None,
    **settings: Any,
) -> Smoke:
    with _naming_file_errors():
        return await tryout.smoke(Request.of(suite, config, settings), on_progress)


async def _sweep_and_report(
    folder: RunFolder, info: RunInfo, launcher: SessionLauncher, on_progress: OnProgress
) -> Run:
    result = Run(folder.path)

    def report() -> None:
        result.write_reports()
        if path := info.settings.metrics_file:
            replace_file(path, metrics(result.report))

    try:
        await sweep(folder, info, launcher, on_progress)
    except BaseException:
        # What stopped the sweep matters more than a report that cannot be written after it.
        with suppress(SweeperError, OSError):
            report()
        raise
    report()
    return result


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
