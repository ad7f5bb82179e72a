"""Opens run folders."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import TextIO

from sweeper.errors import SweeperError, naming_file_errors
from sweeper.log import log
from sweeper.report.badge import badge_json, badge_svg
from sweeper.report.csv_rows import write_csv
from sweeper.report.html.page import html_report
from sweeper.report.junit import junit_xml
from sweeper.report.metrics import metrics
from sweeper.report.status import Status, status_of
from sweeper.report.summary_md import summary_markdown
from sweeper.report.view import report_blocks
from sweeper.settings.request import Request, StrPath, refuse_empty
from sweeper.store.folder import RunFolder, other_rules
from sweeper.store.last_start import newest_run_and_doubt
from sweeper.store.plan import BIASED
from sweeper.store.records import RULES, Failure, Trial, now
from sweeper.store.run_info import RunInfo
from sweeper.text.blocks import as_markdown
from sweeper.verdicts.compare.sides import Side
from sweeper.verdicts.figures.result import Report
from sweeper.verdicts.figures.summarise import summarise
from sweeper.verdicts.rows import RunData, read_run
from sweeper.verdicts.validity.result import Validity
from sweeper.verdicts.validity.validate import validate


class Run:
    """A run folder, as it was when it was first read.

    Whatever has no underscore is public for good. The rest is for this package.
    """

    def __init__(self, path: StrPath) -> None:
        self.path = Path(path)
        self._folder = RunFolder(self.path)
        self._revision: list[bytes] | None = None

    def __fspath__(self) -> str:
        return str(self.path)

    @cached_property
    def report(self) -> Report:
        """The content of `report.json`, computed from the journals."""
        return summarise(self._data, self._own_baseline)

    def trials(self) -> Iterator[Trial]:
        """Each measured trial, read from disk one at a time."""
        return self._folder.measured(self._folder.info())

    def failures(self) -> Iterator[Failure]:
        return self._folder.failures.read()

    @cached_property
    def _data(self) -> RunData:
        with naming_file_errors():
            self._revision = self._folder.revision()
            return read_run(self._folder)

    @cached_property
    def _validity(self) -> Validity:
        return validate(self._data, self._data.info.settings.max_missing)

    @cached_property
    def _own_baseline(self) -> Side | str | None:
        return self._baseline()

    def _baseline(self, instead: Path | None = None) -> Side | str | None:
        """The run to compare with, or why it cannot be used."""
        try:
            return load_baseline(self._data.info, instead, self.path)
        except SweeperError as error:
            return str(error)


def load_run(path: StrPath | None = None) -> Run:
    """Open a run folder; by default the newest."""
    refuse_empty(path)
    with naming_file_errors():
        if path:
            folder = RunFolder(Path(path))
        else:
            folder, doubt = newest_run_and_doubt(Request.of().runs_dir())
            if doubt:
                log.warning(doubt)
        folder.info()
    return Run(folder.path)


def load_baseline(
    info: RunInfo, instead: Path | None = None, here: Path | None = None
) -> Side | None:
    """The baseline that the run was given, unless another is named `instead`.

    `here` is the run's own folder, if it has one yet.
    """
    if not (path := instead or info.settings.baseline):
        return None
    run = load_run(path)
    found = run._data.info.id
    if found == info.id:
        raise SweeperError(f"The baseline {path} holds this same run. Give an earlier one.")
    if not instead and info.baseline_id not in (None, found):
        raise SweeperError(
            f"The baseline {path} now holds another run than it did. Put that one back, or accept "
            "this one by giving --baseline to `sweeper gate` or to a resume."
        )
    if run._data.info.rules != info.rules:
        older = (run._data.info, path) if info.rules == RULES else (info, here or path)
        raise SweeperError(f"The baseline has other rules than the run: {other_rules(*older)}")
    if run._data.info.settings.misses_of:
        raise SweeperError(f"The baseline {path}: {BIASED}")
    if run._data.skipped:
        raise SweeperError(f"The baseline {path} stopped early. Give a run of the full plan.")
    if objections := run._validity.objections():
        raise SweeperError(f"The baseline {path} is INVALID ({objections[0]}). Choose another.")
    return Side(path.name, run._data, run._data.plan.arms[0], run._validity, path)


def status(run: Run) -> Status:
    # The lock comes first, or a run that ends in between would look stopped short.
    alive = run._folder.is_running()
    return status_of(run._data, alive, now())


def rebuild_reports(run: Run) -> None:
    """Write the reports, unless an invocation has started or ended since: it writes its own."""
    folder, data, report = run._folder, run._data, run.report
    files: dict[str, Report | str] = {
        "report.json": report,
        "report.md": as_markdown(report_blocks(report)),
        "summary.md": summary_markdown(report),
        "metrics.prom": metrics(report),
        "badge.svg": badge_svg(report),
        "badge.json": badge_json(report),
        "junit.xml": junit_xml(data, report),
        "report.html": html_report(folder, data, report, run._own_baseline),
    }
    with folder.writing_reports():
        if run._revision in (None, folder.revision()):
            for name, content in files.items():
                folder.write(name, content)


def export_csv(run: Run, file: TextIO) -> None:
    write_csv(run.trials(), {u.id: u.text for u in run._data.info.suite.utterances}, file)
