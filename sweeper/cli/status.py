"""`sweeper status`."""

import click

from sweeper.cli.options import json_option, run_argument
from sweeper.cli.output import show
from sweeper.report.status import status_blocks
from sweeper.runs.run import load_run, status


@click.command("status")
@run_argument
@json_option
def command(run: str | None, as_json: bool) -> None:
    """Show how far RUN, by default the newest, has come. It changes nothing, and gates nothing.

    Example: sweeper status --json
    """
    loaded = load_run(run)
    found = status(loaded)
    show(found, status_blocks(str(loaded.path), found), as_json=as_json)
