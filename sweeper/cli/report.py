"""`sweeper report`."""

import click

from sweeper.api.runs import load_run
from sweeper.cli.options import json_option, run_argument
from sweeper.cli.output import show
from sweeper.report.rates import report_blocks


@click.command("report")
@run_argument
@json_option
def command(run: str | None, as_json: bool) -> int:
    """Rebuild the reports of RUN, by default the newest, and exit as that run did.

    Example: sweeper report checkpoints/20260301T020000Z-shop
    """
    loaded = load_run(run)
    loaded.write_reports()
    show(loaded.report, report_blocks(loaded.report), as_json=as_json)
    return loaded.report.gate.exit_code
