"""The `sweeper` command. Nothing here exits 1: that is kept for a page that is at fault."""

import gc
import importlib
import os
import signal
import sys
import traceback
from contextlib import suppress
from typing import NoReturn

import click

from sweeper.errors import Stopped, SweeperError, did_you_mean

CANNOT_ANSWER = 2

# Listed here so that `sweeper --help` imports no command.
_COMMANDS = {
    "init": "Write a sweeper.toml and a suite for a page.",
    "probe": "Find the tools' bugs from their schemas, with no model.",
    "record": "Write down what each of the suite's calls does.",
    "smoke": "Make those calls with no model, and compare them.",
    "run": "Measure a page, or resume a run.",
    "status": "Show how far a running or stopped run has come.",
    "report": "Rebuild a run's reports from its journals.",
    "gate": "Pass or fail a run, or a promptfoo results file.",
    "validate": "Say whether a run's numbers may be used.",
    "compare": "Say whether a change helped or hurt.",
    "tune": "Propose better descriptions, and prove them.",
    "lint": "Check the tools' descriptions and a suite, with no model.",
    "trial": "Run one utterance and show everything about it.",
    "doctor": "Check the browser, the page, the judge and the disk.",
    "history": "Show each tool's rate over many runs.",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _COMMANDS:
            return None
        command: click.Command = importlib.import_module(f"sweeper.cli.{cmd_name}").command
        return command

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in _COMMANDS and not ctx.resilient_parsing:
            ctx.fail(f'There is no command "{args[0]}". {did_you_mean(args[0], _COMMANDS)}')
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(_COMMANDS.items()))


@click.group(
    cls=_LazyGroup,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="webmcp-sweeper", prog_name="sweeper")
def cli() -> None:
    """Measure whether an AI agent really calls the WebMCP tools on your page.

    \b
    Example: sweeper run suite.yaml --url http://localhost:3000 --fail-under 90%
    Exit:    0 passed, 1 below a threshold, 2 cannot answer, 130 or 143 stopped
    """
    from sweeper.cli.output import start_logging

    start_logging()


def main() -> NoReturn:
    become_init_if_pid_1()
    # A large run's rows hold no cycles, and looking for some takes a third of a report's time.
    gc.set_threshold(100_000)
    try:
        code = cli.main(prog_name="sweeper", standalone_mode=False) or 0
        sys.stdout.flush()
    except click.ClickException as error:
        error.show()
        code = CANNOT_ANSWER
    except Stopped as stopped:
        code = stopped.exit_code
    except (click.Abort, KeyboardInterrupt):
        code = 128 + signal.SIGINT
    except (BrokenPipeError, SystemExit) as error:
        # Click and rich both answer a closed stdout with exit 1.
        if isinstance(error, SystemExit) and not error.code:
            raise
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        code = CANNOT_ANSWER
    except Exception as error:
        code = _explain(error)
    # Python would otherwise look through all those rows once more on its way out.
    gc.freeze()
    sys.exit(code)


def _explain(error: Exception) -> int:
    from sweeper.cli.output import complain

    if isinstance(error, SweeperError):
        complain(str(error))
    elif isinstance(error, OSError):
        complain(f"{error.filename or 'Output'}: {error.strerror or error}.")
    else:
        traceback.print_exception(error)
        complain("sweeper crashed, which is a bug. What was measured is kept.")
    return CANNOT_ANSWER


def become_init_if_pid_1() -> None:
    """As PID 1 of a container, Python ignores SIGTERM and inherits zombies that nobody reaps.

    So return in a child, and stay behind to pass signals on and to reap.
    """
    if os.getpid() != 1 or not (child := os.fork()):
        return

    def forward(number: int, _frame: object) -> None:
        with suppress(ProcessLookupError):
            os.kill(child, number)

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, forward)
    while True:
        pid, status = os.wait()
        if pid == child:
            code = os.waitstatus_to_exitcode(status)
            os._exit(code if code >= 0 else 128 - code)
