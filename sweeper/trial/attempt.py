"""A visit that nobody wrote into a suite: `init` and `probe` make it to see what happens."""

import math
from collections import Counter
from dataclasses import asdict
from typing import Any

from pydantic import TypeAdapter

from sweeper.frozen import Frozen, fingerprint
from sweeper.recording.requests import is_own_write
from sweeper.scoring.evidence.effect import has_trace
from sweeper.scoring.facts import PageState, Survey
from sweeper.scoring.rubric import Score
from sweeper.scoring.transcript import PlayedStep
from sweeper.settings.secrets import remember_addresses
from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.passwords import remember_arguments, remember_utterance
from sweeper.suite.types import ExpectedCall, PageStep, SetupCall, SetupStep, Utterance
from sweeper.text.escaping import as_text
from sweeper.text.secrets import Secrecy
from sweeper.text.storable import storable
from sweeper.trial.expected_calls import see_what_came
from sweeper.trial.page import Page
from sweeper.trial.record import storable_manifest
from sweeper_browser.protocol import Exchange
from sweeper_judge.protocol import Call

_MOST_LINES = 50
_LONGEST_RESULT = 200_000
_SURVEY = TypeAdapter(Survey)


class Attempt(Frozen):
    url: str | None = None
    setup: tuple[SetupStep, ...] = ()
    steps: tuple[PageStep, ...] = ()
    """Taken after the set-up. Unlike its steps, they may well fail."""
    call: SetupCall | None = None
    frame: str | None = None
    approve: dict[str, str] = {}
    surveys: bool = True
    afresh: bool = False
    """It trusts no read-only tool: if the site can be reset, that is done before and after."""
    patient: bool = False
    """Leave out what the page does by itself, which takes longer."""


class Effect(Frozen):
    """What a call did beside answering."""

    writes: tuple[Exchange, ...] = ()
    """To the page's own site."""
    stored: dict[str, tuple[str, str]] = {}
    """By key, what it held and what it holds."""
    came: tuple[str, ...] = ()
    went: tuple[str, ...] = ()
    url: str = ""
    """Where the page went, if it moved."""
    is_visible: bool = False
    mishaps: tuple[str, ...] = ()
    failed: tuple[str, ...] = ()
    """The requests on which the server crashed."""
    digest: str = ""
    """Equal for two calls that left the page looking alike."""


class Attempted(Frozen):
    status: str = "completed"
    """How the call ended, or `absent` for a tool that the page does not offer."""
    failure: str = ""
    """Why it did not work, or is no proof that it did."""
    is_only_unproven: bool = False
    has_frozen: bool = False
    result: Any = None
    characters: int = 0
    """Of the result."""
    milliseconds: int = 0
    effect: Effect = Effect()
    tools: Manifest = Manifest(tools=())
    """At the end."""
    survey: Survey = Survey()


async def play_attempt(attempt: Attempt, page: Page) -> Attempted:
    remember_addresses([attempt.url])
    call = attempt.call
    needed = [ExpectedCall(tool=call.tool, frame=attempt.frame)] if call else []
    start = Utterance(id="", kind="tool", messages=(), setup=attempt.setup, approve=attempt.approve)
    remember_utterance(start)
    offered, found = await page.open(attempt.url, start, needed), Attempted()
    remember_utterance(start, offered)
    for step in attempt.steps:
        if cause := await page.take(step):
            return Attempted(status="failed", failure=storable(cause, 500))
    if call:
        if not (tool := offered.find(call.tool, attempt.frame)):
            return Attempted(status="absent", failure="the page does not offer it there")
        remember_arguments(tool, call.args, offered)
        found = await _call(page, tool, call.args, offered, patient=attempt.patient)
    if found.has_frozen or not attempt.surveys:
        return found.model_copy(update={"tools": storable_manifest(offered)})
    if call or attempt.steps:
        offered = await page.list_tools([])
    survey = _without_secrets(await page.survey())
    await page.leave(missed=False, doubted=bool(found.failure))
    return found.model_copy(update={"tools": storable_manifest(offered), "survey": survey})


async def _call(
    page: Page, tool: Tool, arguments: dict[str, Any], offered: Manifest, *, patient: bool
) -> Attempted:
    step = PlayedStep(offered, call=Call(tool.name, arguments, ""))
    before = await page.state(patient=patient, after_a_call=False)
    returned = step.returned = await page.call(tool, arguments, graded=True)
    if not step.executed:
        return Attempted(status=returned.status, failure=storable(returned.error, 500))
    score = await see_what_came(page, step, tool, [ExpectedCall(tool=tool.suite_name)])
    failure = score.reason if isinstance(score, Score) else step.doubt.text if step.doubt else ""
    has_frozen = returned.status == "overran" or step.seen.changed is None
    after = before if has_frozen else await page.state(patient=patient, after_a_call=True)
    is_a_question = step.doubt and step.doubt.code == "not_approved"
    return Attempted(
        status="not_approved" if is_a_question else returned.status,
        failure=storable(failure, 500),
        is_only_unproven=bool(failure) and not isinstance(score, Score),
        has_frozen=has_frozen,
        result=storable(returned.result, _LONGEST_RESULT),
        milliseconds=returned.milliseconds or 0,
        characters=len(as_text(returned.result)),
        effect=Effect() if has_frozen else _effect(before, after, step),
    )


def _effect(before: PageState, after: PageState, step: PlayedStep) -> Effect:
    was, now = (Counter((*each.lines, *each.notices)) for each in (before, after))
    held = {
        k: (before.storage.get(k, ""), after.storage.get(k, ""))
        for k in before.storage | after.storage
    }
    drawn = [each for each in after.redrawn if not each[0].startswith("storage ")]
    found = {
        "writes": [asdict(each) for each in after.exchanges if is_own_write(each, before.url)],
        "stored": {key: pair for key, pair in held.items() if pair[0] != pair[1]},
        "came": list(now - was)[:_MOST_LINES],
        "went": list(was - now)[:_MOST_LINES],
        "url": after.url if after.url != before.url else "",
        "is_visible": after.is_redrawn or has_trace(step.seen),
        "mishaps": step.seen.mishaps,
        "failed": [f"{e.method} {e.target}" for e in after.exchanges if e.status == 500],
        "digest": fingerprint(
            storable([after.url, after.lines, after.notices, after.tools, drawn], math.inf)
        ),
    }
    return Effect.model_validate(storable(found, math.inf))


def _without_secrets(survey: Survey) -> Survey:
    """A link that holds a secret would put it in a suite."""
    found = storable(asdict(survey), math.inf, Secrecy.LIKELY)
    links = [
        own for own, link in zip(found["links"], survey.links, strict=True) if own[0] == link[0]
    ]
    return _SURVEY.validate_python(found | {"links": links, "address": survey.address})
