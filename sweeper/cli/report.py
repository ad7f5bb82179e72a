"""`sweeper report`."""

import errno
import sys

import click

from sweeper.cli.options import json_option, run_argument
from sweeper.cli.output import show, tell
from sweeper.errors import naming_file_errors
from sweeper.report.view import report_blocks
from sweeper.runs.run import Run, export_csv, load_run, rebuild_reports

_READ_ONLY = (errno.EACCES, errno.EPERM, errno.EROFS)


@click.command("report")
@run_argument
@json_option
@click.option("--csv", "as_csv", is_flag=True, help="Print one row a trial, and write no file.")
def command(run: str | None, as_json: bool, as_csv: bool) -> int:
    """Rebuild the reports of RUN, by default the newest, and exit as that run did.

    \b
    Examples:
      sweeper report checkpoints/20260301T020000Z-shop
      sweeper report --csv > trials.csv
    """
    if as_json and as_csv:
        raise click.UsageError("--json and --csv both print to stdout. Choose one.")
    loaded = load_run(run)
    # Read first, so that a damaged journal is refused before a row is printed.
    report = loaded.report
    if as_csv:
        sys.stdout.reconfigure(encoding="utf-8")  # type: ignore[union-attr]
        export_csv(loaded, sys.stdout)
        if report.gate.exit_code:
            tell(f"Gate: {report.gate.verdict}. `sweeper report` without --csv says why.")
    else:
        with naming_file_errors():
            _rebuild(loaded)
        show(report, report_blocks(report), as_json=as_json)
    return report.gate.exit_code


def _rebuild(run: Run) -> None:
    try:
        rebuild_reports(run)
    except OSError as error:
        if error.errno not in _READ_ONLY:
            raise
        tell(f"{run.path} is read-only, so its report files were not rebuilt.")
