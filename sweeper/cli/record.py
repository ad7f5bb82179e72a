"""`sweeper record`."""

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
from sweeper.runs.record import record
from sweeper.verdicts.recorded import recorded_blocks


@click.command("record", cls=GroupedCommand)
@suite_argument
@config_option
@json_option
@setting_options(("tools", "ids", "tags", *PAGE))
def command(as_json: bool, **arguments: Any) -> int:
    """Write down what each call of SUITE does, with no model. Run it again to accept a change.

    Example: sweeper record suite.yaml --url http://localhost:3000
    """
    result = run_with_progress(lambda display: record(**given(arguments), on_progress=display))
    show(result, recorded_blocks(result), as_json=as_json)
    return result.exit_code
