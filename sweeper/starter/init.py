"""From a URL to a `sweeper.toml` and a suite."""

import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urljoin, urlsplit

import anyio

from sweeper.errors import SweeperError
from sweeper.exploring.links import from_root, page_of
from sweeper.exploring.search import LINKS, SECONDS, Limits
from sweeper.log import log
from sweeper.progress import OnProgress
from sweeper.settings.experiment import Experiment, check_page, resolve_request
from sweeper.settings.judge import (
    at_its_endpoint,
    environment_for,
    is_same_model,
    resolve_judge,
)
from sweeper.settings.layers import DEFAULT_CONFIG, from_file
from sweeper.settings.request import Request
from sweeper.settings.roles import Role, author_role
from sweeper.starter.answers import Answers, CachedJudge, kept_answers
from sweeper.starter.drafts import (
    AUTHOR_PROMPT,
)
from sweeper.starter.extend import check_extendable
from sweeper.starter.files import (
    SUITE_FILE,
)
from sweeper.starter.making import InitResult, Making
from sweeper.starter.requests import LABELLER_PROMPT, Labelled, label_requests, read_requests
from sweeper.supervisor.judges import judge_in_this_process

_DRAFT_TIMEOUT = 300


async def init(
    *,
    draft_with: str | None = None,
    per_tool: int,
    links: int | None = None,
    add: bool,
    explore: bool = False,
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
        check_extendable(settings.suite, by_a_model=bool(model), explored=explore)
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
    # The one that is saved is for `run`.
    seconds = (flags.pop("max_duration", None) and settings.max_duration) or SECONDS
    limits = Limits(LINKS * explore if links is None else links, seconds if explore else None)
    experiment = replace(experiment, settings=settings)
    work = Making(experiment, flags, explore)
    try:
        await work.search(start, limits, on_progress)
        with kept_answers(settings.runs_dir) as answers:
            asking = partial(_asking, answers, environ, on_progress)
            if author and requests:
                labeller = author.model_copy(update={"system_prompt": LABELLER_PROMPT})
                async with asking(labeller) as asked:
                    tools = work.findings.tools.values()
                    work.labelled = await label_requests(asked, requests, tools, on_progress)
            if author and draft_with and work.unasked():
                async with asking(author) as asked:
                    await work.draft(asked, per_tool, on_progress)
            label_count = len(requests) - len(work.labelled.unlabelled)
            work.author = author.resolved.model if author and (work.drafts or label_count) else None
            files = work.write()
    except (anyio.get_cancelled_exc_class(), SweeperError):
        if explore and work.findings.tools and not work.is_writing:
            work.drafts, work.labelled = {}, Labelled()
            if files := work.write():
                log.warning(f"What was found is in {files[0]}. Go on with init --add --explore.")
        raise
    return work.result(files, label_count, is_same_model(work.author, judge))


@asynccontextmanager
async def _asking(
    answers: Answers, environ: Mapping[str, str], on_progress: OnProgress, role: Role
) -> AsyncIterator[CachedJudge]:
    async with judge_in_this_process(role, environ, on_progress) as model:
        yield answers.keeping(model, role)


def _fresh(flags: dict[str, Any]) -> Experiment:
    """A `sweeper.toml` that names no suite was written for this command, as for a `login`."""
    config = DEFAULT_CONFIG if os.path.lexists(DEFAULT_CONFIG) else None
    is_taken = config and "suite" in from_file(config).values
    if name := DEFAULT_CONFIG if is_taken else os.path.lexists(SUITE_FILE) and SUITE_FILE:
        raise SweeperError(
            f"{name} exists, and init never overwrites. Pass --add to extend the suite, or "
            "use another folder."
        )
    request = replace(Request.of(flags=flags), config=config)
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
