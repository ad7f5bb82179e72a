"""`sweeper tune`."""

import shlex
from typing import Any

import click

from sweeper.cli.options import (
    GroupedCommand,
    config_option,
    given,
    json_option,
    setting_options,
    suite_argument,
)
from sweeper.cli.output import show, tell
from sweeper.cli.progress import ProgressDisplay, run_with_progress
from sweeper.settings.declarations import Settings
from sweeper.tuning.result import Tuning, tune_estimate_blocks, tuning_blocks
from sweeper.tuning.tune import NOT_FOR_A_TUNE, dry_tune, tune


@click.command("tune", cls=GroupedCommand)
@suite_argument
@click.option("--writer", metavar="PROVIDER:MODEL", help="The model that proposes wordings.")
@click.option("--candidates", type=click.Path(), metavar="FILE", help="Try these instead.")
@click.option("--tools", metavar="A,B", multiple=True, help="Reword these. Default: the weak ones.")
@click.option("--rename", is_flag=True, help="Let the writer change the tools' names too.")
@click.option("--out", type=click.Path(), metavar="DIR", help="Default: in checkpoints/tunes/.")
@click.option("--resume", is_flag=True, help="Continue the newest tune, or --out.")
@click.option("--dry-run", is_flag=True, help="Print the most that it would ask. Send nothing.")
@config_option
@json_option
@setting_options(name for name in Settings.options() if name not in NOT_FOR_A_TUNE)
def command(as_json: bool, dry_run: bool, **arguments: Any) -> int:
    """Propose better wordings, and prove them on the half of SUITE that the writer never saw.

    Example: sweeper tune suite.yaml --judge anthropic:MODEL --writer anthropic:MODEL
    """
    if dry_run:
        estimate = dry_tune(**given(arguments))
        show(estimate, tune_estimate_blocks(estimate), as_json=as_json)
        return 0

    async def work(display: ProgressDisplay) -> Tuning:
        try:
            return await tune(**given(arguments), on_progress=display)
        except BaseException:
            if display.folder:
                tell(f"Go on with: sweeper tune --resume --out {shlex.quote(str(display.folder))}")
            raise

    result = run_with_progress(work)
    show(result, tuning_blocks(result), as_json=as_json)
    tell(f"The result is also in {result.folder}/result.html")
    return 0
