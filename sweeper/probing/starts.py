"""The calls that a suite gives `probe` to start from."""

import asyncio
from collections.abc import Iterator
from typing import Any, NamedTuple

from sweeper.errors import SweeperError
from sweeper.exploring.calls import CallFinder, why_not_to_call
from sweeper.exploring.found import NO_CALL, FoundTool, Place, State
from sweeper.exploring.links import page_of, route_of
from sweeper.suite.types import ExpectedCall, SetupCall, Suite, Utterance
from sweeper.trial.agents.rehearsal import example_arguments
from sweeper.trial.stages import FailureCause

_MOST_ROUTES = 10


class _Start(NamedTuple):
    utterance: Utterance
    earlier: list[ExpectedCall]
    """In its journey."""
    call: ExpectedCall


def _starts(suite: Suite) -> Iterator[_Start]:
    """One for each tool on each route. A tool's own utterances come before journeys."""
    routes: dict[str, set[str]] = {}
    for utterance in sorted(suite.utterances, key=lambda u: (not u.execute, u.kind != "tool")):
        calls = utterance.expected.required()
        for at, call in enumerate(calls):
            own, route = routes.setdefault(call.label, set()), route_of(utterance.url or "/")
            if route not in own and len(own) < _MOST_ROUTES and not (own and at):
                own.add(route)
                yield _Start(utterance, calls[:at], call)


async def start_from(suite: Suite, finder: CallFinder) -> dict[str, str]:
    """Fills the finder's findings with the suite's tools, and the others on their pages.

    Gives the tools that could not be reached, each with the cause.
    """
    attempts, tools = finder.attempts, finder.findings.tools
    if isinstance(
        first := await attempts.unremembered(Place(suite.utterances[0].url).attempt()), FailureCause
    ):
        raise SweeperError(first.explained)
    for utterance in suite.utterances:
        attempts.approve |= utterance.approve
    named = [(call.label, u.execute) for u in suite.utterances for call in u.expected.calls()]
    notes = " ".join(map(str, suite.notes.values()))
    barred = {label for label, _ in named if NO_CALL.format(label) not in notes}
    barred -= {label for label, execute in named if execute}
    starts, unreached, absent = list(_starts(suite)), dict[str, str](), dict[tuple[str, str], str]()

    async def state_at(place: Place) -> State:
        seen = await attempts(place.attempt())
        finder.findings.known.note_page(seen.survey)
        if seen.failure:
            unreached[repr(place)] = seen.failure
        if seen.failure and not place.setup:
            finder.findings.links.failed[page_of(place.url or "/")] = seen.failure
        return State(place, seen.tools, seen.survey)

    async def reach(start: _Start) -> State:
        state = await state_at(Place(start.utterance.url, start.utterance.setup))
        for call in start.earlier if start.utterance.execute else ():
            step = SetupCall(tool=call.tool, args=_arguments(call, state, finder)[0])
            state = await state_at(state.place.then(step))
        return state

    async def call(found: FoundTool, state: State, expected: ExpectedCall | None) -> None:
        arguments, made_up = _arguments(expected, state, finder) if expected else ({}, [""])
        case = None if made_up else await finder.try_with(found, state.place, arguments)
        if not case or not (case.works or arguments or case.attempted.has_frozen):
            case = await finder.find(found, state.place, state.survey)
        found.other_routes.append(case)

    states = await asyncio.gather(*map(reach, starts))
    wanted: list[tuple[FoundTool, State, ExpectedCall | None]] = []
    for start, state in zip(starts, states, strict=True):
        if tool := state.tools.find(start.call.tool, start.call.frame):
            wanted.append(
                (tools.setdefault(start.call.label, FoundTool(tool, state)), state, start.call)
            )
        else:
            cause = unreached.get(repr(state.place), "the page does not offer it")
            absent[start.call.label, page_of(state.place.url or "/")] = (
                f"{cause[0].upper()}{cause[1:].rstrip('.')}."
            )
    for state in states or [State(Place(), first.tools, first.survey)]:
        for tool in (t for t in state.tools.tools if state.tools.label(t) not in tools):
            wanted.append(
                (tools.setdefault(state.tools.label(tool), FoundTool(tool, state)), state, None)
            )
    for label, found in tools.items():
        own = "The suite says execute: false." if label in barred else None
        # Another tool that only reads may still give the chosen ones their arguments.
        if label not in (attempts.settings.tools or [label]) and not found.tool.is_read_only:
            own = "It was not chosen."
        found.not_tried = own or why_not_to_call(found.tool, attempts) or ""
    for reads in (True, False):
        turn = (
            each for each in wanted if each[0].tool.is_read_only == reads and not each[0].not_tried
        )
        await asyncio.gather(*(call(*each) for each in turn))
    for found in tools.values():
        ranked = sorted(
            found.other_routes, key=lambda c: (not c.is_telling, not c.works, repr(c.place))
        )
        found.cases, found.other_routes = ranked[:1], ranked[1:]
    return {
        f"{label} on {page}" if label in tools else label: cause
        for (label, page), cause in absent.items()
        if label in (attempts.settings.tools or [label])
    }


def _arguments(
    call: ExpectedCall, state: State, finder: CallFinder
) -> tuple[dict[str, Any], list[str]]:
    tool = state.tools.find(call.tool, call.frame)
    return example_arguments(call, tool and tool.input_schema, finder.today)
