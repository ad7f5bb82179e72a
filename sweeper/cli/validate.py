"""`sweeper validate`."""

from typing import Any

import click

from sweeper.api import gate
from sweeper.cli.options import given, json_option, run_argument, setting_options
from sweeper.cli.output import show
from sweeper.runs.run import load_run
from sweeper.verdicts.validity.result import validity_table


@click.command("validate")
@run_argument
@json_option
@setting_options(["max_missing"])
def command(run: str | None, as_json: bool, **limits: Any) -> int:
    """Check that the numbers of RUN, by default the newest, may be used. Exit 2 if not.

    Example: sweeper validate checkpoints/20260301T020000Z-shop
    """
    validity = gate.validity(load_run(run), **given(limits))
    show(validity, validity_table(validity), as_json=as_json)
    return 0 if validity.verdict == "VALID" else 2
