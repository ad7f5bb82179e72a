"""`sweeper smoke`."""

from typing import Any

import click

from sweeper.cli.options import (
    PAGE,
    GroupedCommand,
    config_option,
    given,
    json_option,
    setting_options,
    suite_argument,
)
from sweeper.cli.output import show
from sweeper.cli.progress import run_with_progress
from sweeper.runs.smoke import smoke
from sweeper.verdicts.smoke import smoke_blocks


@click.command("smoke", cls=GroupedCommand)
@suite_argument
@config_option
@click.option(
    "--out", type=click.Path(), metavar="DIR", help="For the reports. Default: checkpoints/smoke."
)
@json_option
@setting_options(("tools", "ids", "tags", *PAGE))
def command(as_json: bool, **arguments: Any) -> int:
    """Make each call that SUITE expects, with no model, and compare it with its recording.

    Example: sweeper smoke suite.yaml --url http://localhost:3000
    """
    result = run_with_progress(lambda display: smoke(**given(arguments), on_progress=display))
    show(result, smoke_blocks(result), as_json=as_json)
    return result.exit_code
