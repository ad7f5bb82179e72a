"""Opens run folders."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from sweeper.analysis.status import Status, status_of
from sweeper.analysis.summary import Report, summarise
from sweeper.model.errors import naming_file_errors
from sweeper.model.records import Failure, Trial, now
from sweeper.model.run import RunData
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
        with naming_file_errors():
            write_reports(self._folder, self.report)


def load_run(path: StrPath | None = None) -> Run:
    """Open a run folder; by default the newest."""
    with naming_file_errors():
        folder = RunFolder(Path(path)) if path else newest(Request.of())
        folder.info()
    return Run(folder.path)
