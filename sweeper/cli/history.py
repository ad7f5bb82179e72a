"""`sweeper history`."""

from pathlib import Path

import click

from sweeper.api.history import history, write_history_page
from sweeper.cli.options import json_option
from sweeper.cli.output import show, tell
from sweeper.verdicts.history.view import history_blocks


@click.command("history")
@click.argument("directory", metavar="[DIR]", required=False, type=click.Path())
@click.option(
    "--html",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="FILE",
    help="Also write a plot, as one self-contained page.",
)
@json_option
def command(directory: str | None, html: Path | None, as_json: bool) -> None:
    """Show each tool's rate over the runs in DIR, by default checkpoints/. It gates nothing.

    Example: sweeper history --html history.html
    """
    found = history(directory)
    show(found, history_blocks(found), as_json=as_json)
    if html:
        write_history_page(found, directory, html)
        tell(f"The plot is in {html}")
