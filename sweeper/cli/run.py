"""`sweeper run`."""

import shlex
import signal
import sys
from typing import Any

import anyio
import click

from sweeper import api
from sweeper.cli.options import GroupedCommand, given, json_option, setting_options
from sweeper.cli.output import complain, show, start_logging, tell
from sweeper.cli.progress import ProgressDisplay
from sweeper.model.errors import SweeperError
from sweeper.model.settings import options
from sweeper.report.rates import report_blocks
from sweeper.report.spending import estimate_blocks


@click.command("run", cls=GroupedCommand)
@click.argument("suite", required=False, type=click.Path())
@click.option(
    "--out",
    type=click.Path(),
    metavar="DIR",
    envvar="SWEEPER_OUT",
    help="The run folder. Default: a new one in checkpoints/.",
)
@click.option("--resume", is_flag=True, help="Continue --out, or the newest run, as it was set up.")
@click.option(
    "--auto-resume",
    is_flag=True,
    envvar="SWEEPER_AUTO_RESUME",
    help="Continue a recent unfinished run of this experiment, else start one.",
)
@click.option(
    "--config",
    type=click.Path(),
    metavar="FILE",
    envvar="SWEEPER_CONFIG",
    help="Default: ./sweeper.toml.",
)
@click.option("--dry-run", is_flag=True, help="Print the plan and an estimate, and send nothing.")
@json_option
@click.option(
    "--log-format",
    type=click.Choice(["plain", "json"], case_sensitive=False),
    default="plain",
    envvar="SWEEPER_LOG_FORMAT",
    help="How stderr is written.",
)
@setting_options(options())
def command(as_json: bool, log_format: str, dry_run: bool, **arguments: Any) -> int:
    """Measure a page with SUITE, or with ./sweeper.toml, or else measure the bundled demo.

    Each setting is also a key of sweeper.toml and a SWEEPER_* variable.

    \b
    Examples:
      sweeper run suite.yaml --url http://localhost:3000 --sessions 5 --repeats 4
      sweeper run --resume
    """
    if dry_run:
        estimate = api.dry_run(**given(arguments))
        show(estimate, estimate_blocks(estimate), as_json=as_json)
        return 0
    live = sys.stderr.isatty() and log_format == "plain"
    start_logging(as_json=log_format == "json", live=live)
    return anyio.run(_run, given(arguments), as_json, live)


async def _run(arguments: dict[str, Any], as_json: bool, live: bool) -> int:
    received: list[int] = []
    result: api.Run | SweeperError | None = None
    with anyio.open_signal_receiver(signal.SIGINT, signal.SIGTERM) as signals:

        async def stop_on_signal() -> None:
            received.append(await anext(signals))
            tasks.cancel_scope.cancel()

        with ProgressDisplay(live=live) as display:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(stop_on_signal)
                try:
                    result = await api.run(**arguments, on_progress=display)
                except SweeperError as error:
                    result = error
                tasks.cancel_scope.cancel()
        if isinstance(result, SweeperError):
            raise result
        if result is None and display.folder is None:
            return 128 + received[0]
        run = result or api.load_run(display.folder)
        show(run.report, report_blocks(run.report), as_json=as_json)
        if run.report.run.stopped and not received:
            complain(run.report.run.stopped)
        tell(f"The reports are in {run.path}")
        if run.report.coverage.missing:
            resume = f"sweeper run --resume --out {shlex.quote(str(run.path))}"
            tell(f"The run is incomplete. Finish it with: {resume}")
    return 128 + received[0] if received else run.report.gate.exit_code
