"""Finds a call in which an optional parameter matters, so that a page cannot ignore it unseen."""

import json
from collections.abc import AsyncIterator
from typing import Any

from sweeper.exploring.calls import CallFinder, shape_of
from sweeper.exploring.found import Case, FoundTool
from sweeper.recording.gist import Vocabulary
from sweeper.scoring.facts import Survey

_MOST_PARAMETERS = 8
_MOST_VALUES = 5


async def calls_for_parameters(
    finder: CallFinder, found: FoundTool, survey: Survey
) -> AsyncIterator[Case]:
    """One for each that has made no difference to any of the tool's cases."""
    shape, first = shape_of(found.tool), found.cases[0]
    examples = finder.examples(found.tool, first.place, survey)
    least = {name: value for name, value in first.arguments.items() if name in shape.required}

    async def call(arguments: dict[str, Any]) -> Case:
        return await finder.try_with(found, first.place, arguments)

    async def matters(name: str, case: Case) -> bool:
        without = await call({key: value for key, value in case.arguments.items() if key != name})
        return _outcome(without) != _outcome(case)

    for name in [each for each in shape.properties if each not in least][:_MOST_PARAMETERS]:
        having = next((case for case in found.cases if name in case.arguments), None)
        if having and await matters(name, having):
            continue
        best = None
        for value in examples.of(name, shape.properties[name])[:_MOST_VALUES]:
            case = await call(least | {name: value})
            if case.attempted.has_frozen:
                break
            if case.works and await matters(name, case):
                # A filter that leaves nothing shows less than one that leaves something.
                best = case if case.is_telling else best or case
                if case.is_telling:
                    break
        if best and all(best.arguments != case.arguments for case in found.cases):
            yield best


def _outcome(case: Case) -> str:
    got, effect = case.attempted, case.attempted.effect
    sent = [(each.query, each.body) for each in effect.writes]
    told = json.dumps([got.failure, got.result, sent, effect.stored])
    return Vocabulary(map(str, case.arguments.values())).steady(told) + effect.digest
