"""`sweeper compare`."""

import click

from sweeper.api.comparison import compare
from sweeper.cli.options import json_option, setting_options
from sweeper.cli.output import show
from sweeper.verdicts.compare.view import comparison_blocks


@click.command("compare")
@click.argument("baseline")
@click.argument("candidate")
@json_option
@setting_options(["min_effect"])
def command(baseline: str, candidate: str, min_effect: str | None, as_json: bool) -> int:
    """Say whether CANDIDATE does better or worse than BASELINE, tool by tool.

    Each is a run folder, FOLDER:ARM, or the name of an arm of the newest run.

    \b
    Example: sweeper compare checkpoints/before checkpoints/after
    Exit:    0 nothing got worse, 1 something did, 2 cannot answer
    """
    comparison = compare(baseline, candidate, min_effect=min_effect)
    show(comparison, comparison_blocks(comparison), as_json=as_json)
    return comparison.exit_code
