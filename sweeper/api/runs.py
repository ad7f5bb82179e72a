"""Opens run folders."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from sweeper.analysis.sides import Side
from sweeper.analysis.status import Status, status_of
from sweeper.analysis.summary import Report, summarise
from sweeper.analysis.validity import Validity, validate
from sweeper.model.config import Layer, from_flags, merge
from sweeper.model.errors import SweeperError, naming_file_errors
from sweeper.model.records import Failure, Trial, now
from sweeper.model.run import RunData
from sweeper.model.settings import Thresholds
from sweeper.report.files import write_reports
from sweeper.store.folder import RunFolder
from sweeper.supervisor.experiment import Request, StrPath
from sweeper.supervisor.schedule import (
    newest,
)


class Run:
    """A run folder, as it was when it was first read."""

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        self._folder = RunFolder(self.path)

    @cached_property
    def _data(self) -> RunData:
        with naming_file_errors():
            return self._folder.load()

    @cached_property
    def report(self) -> Report:
        """The content of `report.json`, computed from the journals."""
        settings = self._data.info.settings
        baseline: Side | str | None
        try:
            baseline = load_baseline(settings.baseline) if settings.baseline else None
        except SweeperError as error:
            baseline = str(error)
        return summarise(self._data, settings, baseline)

    def trials(self) -> Iterator[Trial]:
        """Each measured trial, read from disk one at a time."""
        return self._folder.trials.read()

    def failures(self) -> Iterator[Failure]:
        return self._folder.failures.read()

    def validate(self, *, max_missing: int | None = None) -> Validity:
        """By default with the run's own `--max-missing`."""
        saved = Layer(dict(self._data.info.settings))
        limits = merge(Thresholds, saved, from_flags({"max_missing": max_missing}))
        return validate(self._data, limits.max_missing)

    def status(self) -> Status:
        alive = self._folder.is_running()
        return status_of(self._data, alive, now())

    def write_reports(self) -> None:
        with naming_file_errors():
            write_reports(self._folder, self._data, self.report)


def load_run(path: StrPath | None = None) -> Run:
    """Open a run folder; by default the newest."""
    with naming_file_errors():
        folder = RunFolder(Path(path)) if path else newest(Request.of())
        folder.info()
    return Run(folder.path)


def load_baseline(path: Path) -> Side:
    baseline = load_run(path)
    validity = baseline.validate()
    for check in validity.checks:
        if check.invalidates:
            raise SweeperError(f"The baseline {path} is INVALID ({check.detail}). Choose another.")
    return Side(path.name, baseline._data, baseline._data.plan.arms[0], validity)
