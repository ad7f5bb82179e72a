"""`sweeper lint`."""

from typing import Any

import click

from sweeper.api.lint import lint
from sweeper.cli.options import (
    PAGE,
    Function,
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
from sweeper.lint.verdict import lint_blocks

_OF_CALLS = (
    "max_steps",
    "allow_writes",
    "allow_consequential",
    "no_execute",
    "tool_timeout",
    "reset",
    "finish",
    "extra_calls",
)


def rule_options(function: Function) -> Function:
    fail_on = click.option(
        "--fail-on",
        type=click.Choice(["error", "warning"], case_sensitive=False),
        help="The least finding that exits 1. Default: error.",
    )
    disable = click.option(
        "--lint-disable", multiple=True, metavar="RULE,...", help="Switch these rules off."
    )
    return disable(fail_on(function))


@click.command("lint", cls=GroupedCommand)
@click.argument("target", required=False)
@rule_options
@suite_option
@arm_option
@config_option
@json_option
@setting_options(name for name in PAGE if name not in _OF_CALLS)
def command(as_json: bool, **arguments: Any) -> int:
    """Check the form of a page's tools and of its suite, with no model.

    TARGET is a page's address, a tool list or a suite. Default: what sweeper.toml names.

    Example: sweeper lint http://localhost:3000 --suite suite.yaml --fail-on warning
    """
    result = run_with_progress(lambda _: lint(**given(arguments)))
    show(result, lint_blocks(result), as_json=as_json)
    return result.exit_code
