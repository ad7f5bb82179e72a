"""`sweeper gate`."""

from typing import Any

import click

from sweeper.api.gate import gate
from sweeper.cli.options import GroupedCommand, given, json_option, setting_options
from sweeper.cli.output import show
from sweeper.settings.declarations import Thresholds
from sweeper.verdicts.gate.result import scenario_blocks


@click.command("gate", cls=GroupedCommand)
@click.argument("path", type=click.Path())
@json_option
@setting_options(Thresholds.options())
def command(path: str, as_json: bool, **thresholds: Any) -> int:
    """Pass or fail PATH: a run folder, or promptfoo results as JSON or JSONL.

    A threshold comes from its flag, else its SWEEPER_* variable, else what the run saved.

    Example: sweeper gate results.json --fail-under 90%
    """
    result = gate(path, **given(thresholds))
    show(result, scenario_blocks(result), as_json=as_json)
    return result.exit_code
