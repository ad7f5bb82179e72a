"""`sweeper probe`."""

from typing import Any

import click

from sweeper.cli.lint import rule_options
from sweeper.cli.options import (
    PAGE,
    GroupedCommand,
    config_option,
    given,
    json_option,
    setting_options,
    suite_option,
)
from sweeper.cli.output import show
from sweeper.cli.progress import run_with_progress
from sweeper.exploring.search import SECONDS
from sweeper.probing.probe import probe, probe_blocks


@click.command("probe", cls=GroupedCommand)
@click.argument("address", metavar="[URL]", required=False)
@rule_options
@click.option(
    "--max-duration", metavar="TIME", help=f"Of the search for tools. Default: {SECONDS} s."
)
@suite_option
@config_option
@click.option(
    "--out", type=click.Path(), metavar="DIR", help="For the reports. Default: checkpoints/probe."
)
@json_option
@setting_options(("tools", *PAGE))
def command(as_json: bool, address: str | None, **arguments: Any) -> int:
    """Call the page's tools with inputs made from their schemas, and report their bugs.

    It needs no suite and no model. It writes only with --allow-writes or a reset.

    Example: sweeper probe http://localhost:3000 --allow-writes
    """
    if address and arguments["url"]:
        raise click.UsageError("URL and --url name the same thing. Keep one.")
    asked = given(arguments) | given({"url": address})
    result = run_with_progress(lambda display: probe(**asked, on_progress=display))
    show(result, probe_blocks(result), as_json=as_json)
    return result.exit_code
