"""`sweeper trial`."""

from typing import Any

import click

from sweeper.api.tryout import trial
from sweeper.cli.options import (
    JUDGE,
    PAGE,
    GroupedCommand,
    arm_option,
    config_option,
    given,
    json_option,
    setting_options,
    suite_option,
)
from sweeper.cli.output import show
from sweeper.cli.progress import run_with_progress
from sweeper.report.one_trial import trial_blocks


@click.command("trial", cls=GroupedCommand)
@click.argument("said", metavar="TEXT_OR_ID")
@suite_option
@config_option
@arm_option
@json_option
@setting_options(PAGE + JUDGE)
def command(as_json: bool, **arguments: Any) -> int:
    """Run one trial, and show the manifest, the reply, the result and the console's errors.

    For text that is not in the suite, whichever tool the judge picks really runs.

    Example: sweeper trial "Show me the big ones" --url http://localhost:3000
    """
    tried = run_with_progress(lambda display: trial(**given(arguments), on_progress=display))
    show(tried, trial_blocks(tried.trial, tried.manifests, tried), as_json=as_json)
    return tried.exit_code
