"""Steps that lead on from a state of the page."""

import datetime
from collections.abc import Iterator, Sequence
from dataclasses import replace

from sweeper.exploring.calls import verbs_of
from sweeper.exploring.examples import Examples
from sweeper.exploring.found import FoundTool, State
from sweeper.exploring.known import Known, nouns
from sweeper.exploring.links import page_of
from sweeper.lint.shape import Shape
from sweeper.suite.types import PageStep, SetupStep
from sweeper_browser.protocol import Button

_MOST_GIVERS = 4
_FORMATS = {"email": "email", "tel": "tel", "url": "uri", "date": "date", "time": "time"}


def steps_for(button: Button, today: datetime.date, known: Known) -> tuple[PageStep, ...]:
    """Fill what is empty in its form, and press it."""
    examples, steps = Examples(today, lambda name: known.like(name, "")), []
    for field in button.fields:
        schema = {
            "type": "integer" if field.type == "number" else "string",
            "format": _FORMATS.get(field.type, ""),
            "description": field.hint,
        } | ({"enum": field.choices} if field.choices else {})  # fmt: skip
        name = field.name if field.type != "search" else "search"
        if field.type in ("checkbox", "radio"):
            steps.append(PageStep(action="click", target=field.selector))
        elif values := examples.of(name, Shape.of([schema], {})):
            steps.append(PageStep(action="fill", target=field.selector, text=str(values[0])))
    return (*steps, PageStep(action="click", target=button.selector))


def step_to(link: str, state: State) -> PageStep:
    """A page that keeps its state in memory would lose it by a load, so its link is clicked."""
    has_the_link = any(page_of(address) == link for address, _ in state.survey.links)
    end = link.rpartition("/")[2]
    is_kept = state.effect.writes or state.effect.stored
    if is_kept or "#" in link or not (has_the_link and end) or {*end} & {*'"\\'}:
        return PageStep(action="goto", target=link)
    return PageStep(action="click", target=f'a[href$="{end}"]')


def places_with_work(found: FoundTool, states: Sequence[State]) -> Iterator[State]:
    """Where another call has given the tool something to do, the likeliest first."""
    name, home = found.tool.suite_name, found.state
    first: dict[str, State] = {}
    for state in (each for each in states if each.is_given_work):
        first.setdefault(state.place.setup[-1].tool, state)
    first.pop(name, None)
    givers = sorted(
        first.values(),
        key=lambda state: (-_kinship(state.place.setup[-1].tool, found), len(state.place.setup)),
    )
    here = [state for state in givers if state.tools.find(name)]
    beside = [
        s
        for s in here
        if s.place.url == home.place.url
        and s.place.setup[:-1] == home.place.setup
        and s.effect.is_visible
        and not s.effect.writes
    ]
    verbs = verbs_of(name, found.cases[0].arguments)
    if verbs & {"reset", "clear", "empty"} and len(beside) > 1:
        # What resets everything has most to show after several calls.
        steps = (
            state.place.setup[-1]
            for state in beside[:_MOST_GIVERS]
            if state.survey.address == home.survey.address
        )
        yield replace(beside[0], place=home.place.then(*steps))
    for state in givers[:_MOST_GIVERS]:
        if state in here:
            yield state
            continue
        link = page_of(home.place.url or states[0].survey.address)
        is_there = link == page_of(state.survey.address) or _offers(state, home.place.setup[:1])
        place = state.place.then(*([] if is_there else [step_to(link, state)]), *home.place.setup)
        yield replace(state, place=place, survey=home.survey)
        # As an order is confirmed only after something was added, and the checkout has begun.
        for other in beside[:1] if state is givers[0] else ():
            yield replace(state, place=place.then(other.place.setup[-1]), survey=home.survey)
    offering = (s for s in states if s.tools.find(name) and not s.is_given_work and s is not home)
    yield from list({s.tools.hash: s for s in reversed([*offering])}.values())[-_MOST_GIVERS:]


def _offers(state: State, steps: Sequence[SetupStep]) -> bool:
    buttons = {button.selector for button in state.survey.buttons}
    return any(
        s.target in buttons if isinstance(s, PageStep) else state.tools.find(s.tool) for s in steps
    )


def _kinship(giver: str, found: FoundTool) -> int:
    own = nouns(giver)
    about = {
        *nouns(found.tool.suite_name),
        *nouns(found.cases[0].attempted.failure),
    }
    return 2 * len(about & {*own}) + (own[:1] in (["add"], ["create"], ["start"]))
