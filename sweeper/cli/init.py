"""`sweeper init`."""

from collections.abc import Iterator
from typing import Any

import click

from sweeper.api.starter import Started, init
from sweeper.cli.options import GroupedCommand, given, json_option, setting_options
from sweeper.cli.output import show
from sweeper.cli.progress import run_with_progress
from sweeper.text.blocks import Line

_SETTINGS = (
    *("serve", "judge", "base_url", "env_file", "browser", "settle", "storage_state", "header"),
    *("locale", "allow_host", "no_sandbox", "key_command"),
    *("start", "spa", "ca_file", "load_timeout"),
)


@click.command("init", cls=GroupedCommand)
@click.argument("url", required=False)
@click.option(
    "--draft-with", metavar="PROVIDER:MODEL", help="Have this model write the utterances."
)
@click.option(
    "--per-tool",
    type=click.IntRange(3, 60),
    default=6,
    metavar="N",
    help="How many it writes. Default: 6.",
)
@json_option
@setting_options(_SETTINGS)
def command(as_json: bool, draft_with: str | None, per_tool: int, **flags: Any) -> None:
    """Read the tools of the page at URL, and write a sweeper.toml and a suite.yaml here.

    Example: sweeper init http://localhost:3000 --draft-with anthropic:MODEL
    """
    started = run_with_progress(
        lambda display: init(
            draft_with=draft_with, per_tool=per_tool, on_progress=display, **given(flags)
        )
    )
    show(started, _lines(started), as_json=as_json)


def _lines(started: Started) -> Iterator[Line]:
    yield Line(f"Found {len(started.tools)} tools: {', '.join(started.tools)}.")
    yield Line(f"Wrote {', '.join(started.files)}.")
    if started.author:
        yield Line(f"{started.author} drafted {started.drafted} utterances. Read them first.")
    if started.placeholders:
        tools = ", ".join(started.placeholders) if started.author else "each tool"
        yield Line(f"Replace the placeholder for {tools} with what people really say.", "warn")
    if started.author_is_judge:
        yield Line(
            "That model is also the judge, and a run refuses its own author. Set another judge in "
            "sweeper.toml, or pass --allow-author-judge.",
            "warn",
        )
    yield Line("Next: sweeper run. Its tools really run, so prefer a test copy of the site.")
