"""`sweeper compare`."""

import click
from pydantic import TypeAdapter, ValidationError

from sweeper.analysis.compare import MIN_EFFECT
from sweeper.api.comparison import compare
from sweeper.cli.options import json_option
from sweeper.cli.output import show
from sweeper.model.values import Share
from sweeper.report.comparison import comparison_blocks


def _share(text: str) -> float:
    try:
        return TypeAdapter(Share).validate_python(text)
    except ValidationError:
        raise click.BadParameter("write a share such as 0.02 or 2%") from None


@click.command("compare")
@click.argument("baseline")
@click.argument("candidate")
@click.option(
    "--min-effect",
    type=_share,
    default=MIN_EFFECT,
    metavar="RATE",
    help=f"Ignore changes of this size or less. Default: {MIN_EFFECT}.",
)
@json_option
def command(baseline: str, candidate: str, min_effect: float, as_json: bool) -> int:
    """Say whether CANDIDATE does better or worse than BASELINE, tool by tool.

    Each is a run folder, FOLDER:ARM, or the name of an arm of the newest run.

    \b
    Example: sweeper compare checkpoints/before checkpoints/after
    Exit:    0 nothing got worse, 1 something did, 2 cannot answer
    """
    comparison = compare(baseline, candidate, min_effect=min_effect)
    show(comparison, comparison_blocks(comparison), as_json=as_json)
    return comparison.exit_code
