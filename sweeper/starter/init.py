"""From a URL to a `sweeper.toml` and a suite."""

import json
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

from sweeper.errors import SweeperError
from sweeper.frozen import Frozen
from sweeper.progress import OnProgress, Progress
from sweeper.settings.declarations import (
    PATH_FIELDS,
    SECRET_FIELDS,
    Settings,
)
from sweeper.settings.experiment import Experiment, check_page, resolve_request
from sweeper.settings.judge import (
    at_its_endpoint,
    environment_for,
    is_same_model,
    resolve_judge,
)
from sweeper.settings.layers import DEFAULT_CONFIG
from sweeper.settings.request import Request
from sweeper.settings.roles import Role, author_role
from sweeper.starter.answers import Answers, CachedJudge, kept_answers
from sweeper.starter.crawl import Crawled, FoundTool, crawl, from_root, page_of
from sweeper.starter.drafts import (
    AUTHOR_PROMPT,
    STYLES,
    Draft,
    NoDraft,
    draft_utterances,
    undrafted_text,
)
from sweeper.starter.extend import check_extendable, extend_suite
from sweeper.starter.files import (
    SCHEMA_FILE,
    SUITE_FILE,
    Additions,
    config_text,
    create_together,
    placeholder,
    suite_text,
)
from sweeper.starter.requests import LABELLER_PROMPT, Labelled, label_requests, read_requests
from sweeper.suite.formats.load import suite_schema
from sweeper.supervisor.judges import judge_in_this_process
from sweeper.supervisor.unsaved import unsaved_session
from sweeper.text.addresses import address_secrets, address_without_secrets, hidden_address

_DRAFT_TIMEOUT = 300


class InitResult(Frozen):
    files: tuple[str, ...]
    tools: tuple[str, ...]
    drafted: int
    placeholders: tuple[str, ...]
    """The tools that have only a placeholder."""
    author: str | None
    author_is_judge: bool
    added: tuple[str, ...]
    """The tools that no suite had before."""
    urls: dict[str, str]
    """The address of each tool that is not on the first page."""
    followed: tuple[str, ...]
    skipped: tuple[str, ...]
    """The links that look as if they would sign out, delete or the like."""
    failed: dict[str, str]
    unvisited: int
    labelled: int
    unlabelled: tuple[str, ...]
    undrafted: dict[str, str]
    """By tool, why the model's drafts came to nothing."""
    stripped_url: str | None
    """The page's address, if it was saved without a secret, which is shown as hidden."""
    stripped_links: tuple[str, ...]
    """The addresses in the suite that were saved without a secret, which is shown as hidden."""


async def init(
    *,
    draft_with: str | None = None,
    per_tool: int,
    links: int,
    add: bool,
    requests_file: Path | None = None,
    on_progress: OnProgress,
    **flags: Any,
) -> InitResult:
    """Writes into the working folder, and never over a file; or with `add`, into the suite."""
    experiment, start = _existing(flags) if add else (_fresh(flags), None)
    settings, suite, environ = experiment.settings, experiment.suite, experiment.request.environ
    if not settings.has_page:
        raise SweeperError(
            "There is no page. Give its address, as in `sweeper init http://localhost:3000`, "
            "or publish a folder with --serve DIR."
        )
    model = draft_with or (settings.judge if requests_file else None)
    if suite and settings.suite:
        check_extendable(settings.suite, by_a_model=bool(model))
    utterances = suite.utterances if suite else ()
    requests = read_requests(requests_file, (u.text for u in utterances)) if requests_file else []
    drafting = {"system_prompt": AUTHOR_PROMPT, "judge_timeout": _DRAFT_TIMEOUT}
    author = author_role(settings, model, **drafting) if model else None
    if draft_with and "judge" not in settings.model_fields_set:
        # The address then belongs to the author alone.
        flags.pop("base_url", None)
        settings = settings.model_copy(update={"base_url": None})
    judge = resolve_judge(settings).model
    if author:
        author = at_its_endpoint(author, environ)
        author.check_key(environment_for(author, environ))
    crawled = await _look(replace(experiment, settings=settings), start, links, on_progress)
    found = list(crawled.found.values())
    expected = {(call.tool, call.frame) for u in utterances for call in u.expected.calls()}
    new = [f for f in found if not any(f.page.find(*call) is f.tool for call in expected)]

    labelled, drafts, undrafted = Labelled(), dict[str, list[Draft]](), dict[str, str]()
    with kept_answers(settings.runs_dir) as answers:
        asking = partial(_asking, answers, environ, on_progress)
        if author and requests:
            labeller = author.model_copy(update={"system_prompt": LABELLER_PROMPT})
            async with asking(labeller) as asked:
                labelled = await label_requests(asked, requests, found, on_progress)
        unasked = [each for each in new if each.label not in labelled.by_tool]
        if author and draft_with and unasked:
            async with asking(author) as asked:
                drafts, undrafted = await _draft(asked, unasked, per_tool, on_progress)
            # A model that only writes prose also labels every request a control.
            if not (drafts or labelled.by_tool):
                # Kept, these answers would fail each further try in the same way.
                asked.forget()
                raise SweeperError(
                    f"--draft-with: nothing was drafted or written: {undrafted_text(undrafted)}. "
                    "Name a model that is better at calling tools, or leave out --draft-with to "
                    "get placeholders."
                )
        placeholders = {f.label: [placeholder(f.tool)] for f in unasked if f.label not in drafts}
        said = drafts | placeholders | labelled.by_tool
        draft_count = sum(map(len, drafts.values()))
        label_count = len(requests) - len(labelled.unlabelled)
        additions = Additions(
            [(each, said[each.label]) for each in found if each.label in said],
            labelled.controls,
            author.resolved.model if author and (draft_count or label_count) else None,
        )
        if not (suite and settings.suite):
            files = _write_new(settings, flags, additions)
        elif additions.size:
            files = [os.path.relpath(settings.suite)]
            extend_suite(settings.suite, additions)
        else:
            files = []
    saved_url = settings.url if "url" in flags and not add else None
    return InitResult(
        files=tuple(files),
        tools=tuple(crawled.found),
        drafted=draft_count,
        placeholders=tuple(placeholders),
        author=additions.author,
        author_is_judge=is_same_model(additions.author, judge),
        added=tuple(each.label for each in new),
        urls={each.label: each.url for each in found if each.url},
        followed=tuple(crawled.followed),
        skipped=tuple(crawled.skipped),
        failed=crawled.failed,
        unvisited=len(crawled.waiting),
        labelled=label_count,
        unlabelled=tuple(labelled.unlabelled),
        undrafted=undrafted,
        stripped_url=hidden_address(saved_url)
        if saved_url and address_secrets(saved_url)
        else None,
        stripped_links=tuple(crawled.stripped),
    )


async def _look(
    experiment: Experiment, start: str | None, links: int, on_progress: OnProgress
) -> Crawled:
    """The tools as the page has them, whatever an arm would show a judge."""
    settings = experiment.settings
    arms = {name: arm.model_copy(update={"tools": {}}) for name, arm in settings.arms.items()}
    looking = replace(experiment, settings=settings.model_copy(update={"arms": arms}))
    async with unsaved_session(looking, judged=False) as session:
        return await crawl(partial(session.read_page, links=links > 0), start, links, on_progress)


@asynccontextmanager
async def _asking(
    answers: Answers, environ: Mapping[str, str], on_progress: OnProgress, role: Role
) -> AsyncIterator[CachedJudge]:
    async with judge_in_this_process(role, environ, on_progress) as model:
        yield answers.keeping(model, role)


def _fresh(flags: dict[str, Any]) -> Experiment:
    for name in (DEFAULT_CONFIG, SUITE_FILE):
        if os.path.lexists(name):
            raise SweeperError(
                f"{name} exists, and init never overwrites. Pass --add to extend the suite, or "
                "use another folder."
            )
    request = replace(Request.of(flags=flags), config=None)
    return Experiment(request.settings(), None, request)


def _existing(flags: dict[str, Any]) -> tuple[Experiment, str | None]:
    """The project, and where on its site to look: a URL on that site names one of its pages."""
    request = Request.of(flags=flags).with_default_config()
    if not request.settings().suite:
        if not Path(SUITE_FILE).exists():
            raise SweeperError(
                f"There is no suite to add to: no {SUITE_FILE}, and no `suite` in sweeper.toml or "
                "SWEEPER_SUITE. Name it there, or leave out --add."
            )
        request = Request.of(SUITE_FILE, request.config, flags)
    experiment = resolve_request(request)
    assert experiment.suite
    check_page(given := experiment.settings)
    own = replace(request, flags={**request.flags, "url": None}).settings()
    home = own.url if own.serve else own.url or experiment.suite.url
    usual, asked = (urljoin("/", url or "") for url in (home, given.url))
    same_site = (own.serve, urlsplit(usual)[:2]) == (given.serve, urlsplit(asked)[:2])
    if not (same_site and given.url) or page_of(usual) == page_of(asked):
        return experiment, None
    return replace(experiment, settings=given.model_copy(update={"url": home})), from_root(asked)


def _write_new(settings: Settings, flags: dict[str, Any], additions: Additions) -> list[str]:
    folder = (settings.serve or Path.cwd()).resolve()
    folder = folder.parent if folder.name in ("dist", "build", "public", "out") else folder
    name = urlsplit(settings.url or "").hostname or folder.name
    files = {
        str(DEFAULT_CONFIG): config_text(_to_save(settings, flags), additions.tools[0][0].tool),
        SUITE_FILE: suite_text(name, additions),
    }
    if not os.path.lexists(SCHEMA_FILE):
        files[SCHEMA_FILE] = json.dumps(suite_schema(), indent=1) + "\n"
    # A kill between two names must not leave a configuration whose suite is missing.
    create_together(dict(reversed(files.items())))
    return list(files)


async def _draft(
    model: CachedJudge, found: list[FoundTool], per_tool: int, on_progress: OnProgress
) -> tuple[dict[str, list[Draft]], dict[str, str]]:
    """By tool, its drafts or else why it has none."""
    drafts, causes = dict[str, list[Draft]](), dict[str, str]()
    of_a_style = max(1, per_tool // len(STYLES))
    for done, each in enumerate(found):
        on_progress(Progress("tools drafted", done, len(found)))
        try:
            drafts[each.label] = await draft_utterances(model, each.tool, each.page, of_a_style)
        except NoDraft as cause:
            causes[each.label] = str(cause)
    return drafts, causes


def _to_save(settings: Settings, flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were typed, with paths as typed and without secrets."""
    checked = settings.model_dump(mode="json")
    checked["url"] = settings.url and address_without_secrets(settings.url)
    secret = (*SECRET_FIELDS, "key_command")
    kept = (name for name in checked if name in flags and name not in secret)
    return {name: str(flags[name]) if name in PATH_FIELDS else checked[name] for name in kept}
