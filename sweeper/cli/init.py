"""`sweeper init`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

from sweeper.cli.options import GroupedCommand, given, json_option, setting_options
from sweeper.cli.output import show
from sweeper.cli.progress import run_with_progress
from sweeper.errors import SweeperError
from sweeper.exploring.search import LINKS, SECONDS
from sweeper.files.places import shown
from sweeper.starter.drafts import undrafted_text
from sweeper.starter.init import init
from sweeper.starter.making import Explored, InitResult
from sweeper.text.addresses import hidden_address
from sweeper.text.blocks import Line
from sweeper.text.escaping import plural, some

_SETTINGS = (
    *("serve", "judge", "base_url", "env_file", "browser", "settle", "storage_state", "header"),
    *("locale", "allow_host", "no_sandbox", "key_command"),
    *("start", "spa", "ca_file", "load_timeout", "tool_timeout"),
    *("reset", "allow_writes", "allow_consequential"),
)


@click.command("init", cls=GroupedCommand)
@click.argument("url", required=False)
@click.option(
    "--draft-with", metavar="PROVIDER:MODEL", help="Have this model write or label the utterances."
)
@click.option(
    "--per-tool",
    type=click.IntRange(3, 60),
    default=6,
    metavar="N",
    help="How many it writes. Default: 6.",
)
@click.option(
    "--crawl",
    type=click.IntRange(0, 1000),
    metavar="N",
    help=f"Also follow up to N links on the site. With --explore the default is {LINKS}.",
)
@click.option(
    "--explore",
    is_flag=True,
    help="Also call tools and press buttons. It writes only with --allow-writes or a reset.",
)
@click.option("--max-duration", metavar="TIME", help=f"Of exploring. Default: {SECONDS} s.")
@click.option("--add", is_flag=True, help="Add to the existing suite the tools that it lacks.")
@click.option(
    "--from",
    "requests_file",
    type=click.Path(path_type=Path),
    metavar="FILE",
    help="Visitors' requests, one a line or in a sheet, for --draft-with or the judge to label.",
)
@json_option
@setting_options(_SETTINGS)
def command(as_json: bool, crawl: int | None, **options: Any) -> None:
    """Read the tools of the page at URL, and write a sweeper.toml and a suite.yaml here.

    Example: sweeper init http://localhost:3000 --explore --allow-writes
    """
    try:
        started = run_with_progress(
            lambda display: init(links=crawl, on_progress=display, **given(options))
        )
    except SweeperError as error:
        raise SweeperError(hidden_address(str(error))) from None
    show(started, _lines(started, crawled=bool(crawl or started.explored)), as_json=as_json)


def _crawl_lines(started: InitResult) -> Iterator[Line]:
    yield Line(f"Links followed: {len(started.followed)}.")
    if started.unvisited:
        yield Line(f"Links left: {started.unvisited}. Raise --crawl to follow them.", "warn")
    if started.skipped:
        yield Line(f"Skipped, as they may sign out or change something: {some(started.skipped)}.")
    if failed := [f"{link} ({cause})" for link, cause in started.failed.items()]:
        yield Line(f"Not read: {some(failed, '; ')}.", "warn")
    if started.explored:
        yield from _explore_lines(started.explored)
    else:
        yield Line(
            "Only links were followed. For a tool that appears only after an action, pass "
            "--explore; for a page that no link leads to, run sweeper init --add URL."
        )


def _explore_lines(explored: Explored) -> Iterator[Line]:
    yield Line(f"Tries: {explored.tries}. Calls that work: {explored.cases}.")
    for cause, tools in _by_value(explored.not_run):
        yield Line(f"With execute: false, {tools}: {cause}", "warn")
    for place, cause in explored.fails_on.items():
        yield Line(f"With execute: false, {place}: it works elsewhere, but here {cause}", "warn")
    for flag, buttons in _by_value({shown(words): f for words, f in explored.held_buttons.items()}):
        yield Line(f"Not pressed, for want of {flag}: {buttons}.")
    if explored.stopped_by:
        yield Line(
            f"The search ended after {explored.stopped_by}, with {explored.left} calls and buttons "
            "left. For more, run sweeper init --add --explore --max-duration 10m.",
            "warn",
        )
    if explored.left_changes:
        yield Line(
            "Calls wrote to the server, and nothing undid that. Put its data back, and give reset "
            "in sweeper.toml before you record.",
            "warn",
        )


def _by_value(pairs: dict[str, str]) -> Iterator[tuple[str, str]]:
    for value in dict.fromkeys(pairs.values()):
        yield value, some(key for key in pairs if pairs[key] == value)


def _lines(started: InitResult, *, crawled: bool) -> Iterator[Line]:
    urls = started.urls
    tools = ", ".join(f"{tool} ({urls[tool]})" if tool in urls else tool for tool in started.tools)
    yield Line(f"Found {plural(len(started.tools), 'tool')}: {tools}.")
    if crawled:
        yield from _crawl_lines(started)
    if started.unlabelled:
        left = some(map(shown, started.unlabelled))
        yield Line(f"Left out, as the model named no single tool for them: {left}.", "warn")
    if not started.files:
        yield Line("There is nothing to add to the suite.")
        return
    if started.added != started.tools:
        yield Line(f"New to the suite: {', '.join(started.added) or 'no tool'}.")
    yield Line(f"Wrote {', '.join(started.files)}.")
    if started.stripped_url:
        yield Line(
            f"{started.stripped_url} holds a secret, and is saved without it. Give the whole "
            "address in SWEEPER_URL or --url.",
            "warn",
        )
    for name in started.unsaved:
        yield Line(
            f"--{name} holds a secret, and is not saved. Set SWEEPER_{name.upper()}.", "warn"
        )
    if started.stripped_links:
        yield Line(
            f"The suite has these pages without their secrets: {some(started.stripped_links)}. If "
            "they need a login, give the first page's whole address in SWEEPER_URL or --url, or "
            "pass --storage-state or --header.",
            "warn",
        )
    if started.labelled:
        yield Line(
            f"{started.author} labelled {started.labelled} requests, which are tagged "
            "model-labelled. Check each label, and remove personal data."
        )
    if started.drafted:
        yield Line(f"{started.author} drafted {started.drafted} utterances. Read them first.")
    if started.undrafted:
        yield Line(
            f"Some tools got no draft: {undrafted_text(started.undrafted)}. Write theirs yourself, "
            "or remove them from the suite and run sweeper init --add with another model.",
            "warn",
        )
    if started.placeholders:
        tools = (
            "each tool"
            if started.placeholders == started.tools
            else ", ".join(started.placeholders)
        )
        text = f"Replace the placeholder for {tools} with what people really say"
        yield Line(f"{text} before you ask a judge.", "plain" if started.explored else "warn")
    if started.author_is_judge:
        yield Line(
            "That model is also the judge, and a run refuses its own author. Set another judge in "
            "sweeper.toml, or pass --allow-author-judge.",
            "warn",
        )
    following = "record, then sweeper smoke" if started.explored else "run"
    yield Line(
        f"Next: sweeper {following}. Its tools really run, so prefer a test copy of the site."
    )
