"""Turns what was found of a tool into its utterances."""

import re
from collections.abc import Iterator, Sequence
from itertools import cycle
from typing import Any

from sweeper.exploring.found import NO_CALL, Case, FoundTool, Place, why_not
from sweeper.starter.drafts import Draft
from sweeper.suite.manifest import Tool
from sweeper.suite.types import PLACEHOLDER, PageStep
from sweeper.text.addresses import address_without_secrets
from sweeper.text.escaping import as_text, shortened


def placeholder(tool: Tool, arguments: dict[str, Any] | None = None) -> Draft:
    """It states its arguments, so that a judge can give them."""
    text = re.split(r"(?<=[.!?])\s", tool.description.strip())[0] or tool.suite_name
    if stated := ", ".join(
        f"{name}: {as_text(value)}" for name, value in (arguments or {}).items()
    ):
        text += f" ({stated})"
    return Draft(text=text, tag=PLACEHOLDER, arguments=arguments or {})


def working_cases(found: FoundTool) -> list[Case]:
    return [case for case in (*found.cases, *found.other_routes) if case.works]


def at_its_place(found: FoundTool, drafts: Sequence[Draft], *, explored: bool) -> list[Draft]:
    """Where its best call worked. If exploring found none, the choice is all that is asked."""
    place = found.cases[0].place if found.works else found.state.place
    terms = _terms(place)
    if explored and not found.works:
        terms |= _not_run(f"{NO_CALL.format(found.label)} {why_not(found)}")
    return [draft.model_copy(update={"terms": terms}) for draft in drafts]


def for_each_case(found: FoundTool, drafts: dict[str, list[Draft]]) -> Iterator[Draft]:
    """`drafts` are by the `repr` of their arguments. A case with none gets a placeholder."""
    cases = (*found.cases, *found.other_routes)
    for key in dict.fromkeys(repr(case.arguments) for case in cases):
        own = [case for case in cases if repr(case.arguments) == key]
        said = drafts.get(key) or [placeholder(found.tool, own[0].arguments)]
        for _, case, draft in zip(range(max(len(own), len(said))), cycle(own), cycle(said)):
            failure = {} if case.works else _not_run(f"It fails here: {case.attempted.failure}")
            yield draft.model_copy(update={"terms": _terms(case.place) | failure})


def _not_run(cause: str) -> dict[str, Any]:
    return {"execute": False, "note": shortened(cause, 300)}


def _terms(place: Place) -> dict[str, Any]:
    steps = [
        step.args if isinstance(step, PageStep) else step.model_dump(exclude_defaults=True)
        for step in place.setup
    ]
    terms = {"url": place.url and address_without_secrets(place.url), "setup": steps}
    return {key: value for key, value in terms.items() if value}
