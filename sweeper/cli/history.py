"""`sweeper history`."""

from pathlib import Path

import click

from sweeper.api.history import history
from sweeper.cli.options import json_option
from sweeper.cli.output import show, tell
from sweeper.store.atomic import replace_own
from sweeper.verdicts.history.view import history_blocks, history_html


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
        replace_own(html, history_html(found), "<title>sweeper history", "--html")
        tell(f"The plot is in {html}")
