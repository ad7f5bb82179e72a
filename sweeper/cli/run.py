"""`sweeper run`."""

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
from sweeper.cli.output import complain, show, tell
from sweeper.cli.progress import run_with_progress
from sweeper.errors import Stopped
from sweeper.report.estimate import estimate_blocks
from sweeper.report.view import report_blocks
from sweeper.runs import start
from sweeper.runs.run import load_run
from sweeper.settings.declarations import Settings
from sweeper.store.last_start import StartTracker


class _RunCommand(GroupedCommand):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        typed = list(args)
        try:
            return super().parse_args(ctx, args)
        except click.UsageError as error:
            # A mistyped flag is a refusal too, which a later --resume must hear of.
            lenient = {"resilient_parsing": True, "ignore_unknown_options": True}
            said = self.make_context("run", list(typed), None, **lenient).params
            if not {"--resume", "--dry-run"} & set(typed):
                named = said.get("argument") or said.get("suite")
                StartTracker(named, said.get("config"), said).refused(error.message)
            raise


@click.command("run", cls=_RunCommand)
@suite_argument
@click.option(
    "--out",
    type=click.Path(),
    metavar="DIR",
    help="The run folder. Default: a new one in checkpoints/.",
)
@click.option("--resume", is_flag=True, help="Continue the newest run, or --out.")
@click.option(
    "--auto-resume",
    is_flag=True,
    default=None,
    help="Continue a recent unfinished run of this experiment, else start one.",
)
@config_option
@click.option("--dry-run", is_flag=True, help="Print the plan and an estimate. Send nothing.")
@json_option
@click.option(
    "--log-format",
    type=click.Choice(["plain", "json"], case_sensitive=False),
    default="plain",
    envvar="SWEEPER_LOG_FORMAT",
    help="How stderr is written.",
)
@setting_options(Settings.options())
def command(as_json: bool, log_format: str, dry_run: bool, **arguments: Any) -> int:
    """Measure a page with SUITE, with ./sweeper.toml, or else the bundled demo.
    Each setting is also a key of sweeper.toml and a SWEEPER_* variable.

    \b
    Examples:
      sweeper run suite.yaml --url http://localhost:3000 --sessions 5 --repeats 4
      sweeper run --resume
    """
    if dry_run:
        estimate = start.dry_run(**given(arguments))
        show(estimate, estimate_blocks(estimate), as_json=as_json)
        return 0
    exit_code = None
    try:
        run = run_with_progress(
            lambda display: start.run(**given(arguments), on_progress=display),
            json_logs=log_format == "json",
        )
    except Stopped as stopped:
        if stopped.folder is None:
            raise
        run, exit_code = load_run(stopped.folder), stopped.exit_code
    show(run.report, report_blocks(run.report), as_json=as_json)
    if run.report.run.stopped and not exit_code:
        complain(run.report.run.stopped)
    tell(f"The full report is {run.path / 'report.html'}")
    if run.report.coverage.missing:
        resume = f"sweeper run --resume --out {shlex.quote(str(run.path))}"
        if arguments["scheduler"]:
            resume += f" --scheduler {shlex.quote(arguments['scheduler'])}"
        tell(f"The run is incomplete. Finish it with: {resume}")
    return exit_code or run.report.gate.exit_code
