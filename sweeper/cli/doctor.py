"""`sweeper doctor`."""

from typing import Any

import click

from sweeper.cli.options import (
    JUDGE,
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
from sweeper.doctor import doctor
from sweeper.text.blocks import Table


@click.command("doctor", cls=GroupedCommand)
@suite_argument
@config_option
@json_option
@setting_options((*PAGE, *JUDGE, "runs_dir"))
def command(as_json: bool, **arguments: Any) -> int:
    """Check the browser, WebMCP, the page, the judge and the disk, and give the fix for each.

    Example: sweeper doctor --url http://localhost:3000 --judge ollama:MODEL
    """
    found = run_with_progress(lambda display: doctor(**given(arguments), on_progress=display))
    table = Table(
        ("Check", "Status", "Detail"), [(c.name, c.status, c.detail) for c in found.checks]
    )
    show(found, [table], as_json=as_json)
    return found.exit_code
