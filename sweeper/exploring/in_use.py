"""Finds calls that show more on a page which other calls have filled, as a partial removal does."""

from collections.abc import AsyncIterator, Iterable

from sweeper.exploring.calls import CallFinder, undoes, verbs_of
from sweeper.exploring.found import Case, FoundTool, Place
from sweeper.suite.types import SetupCall

_MOST_TOOLS = 4
_MOST_SECOND_CALLS = 2
_MOST_TRIED = 3


async def calls_on_a_page_in_use(finder: CallFinder, found: FoundTool) -> AsyncIterator[Case]:
    """Those of its calls that there remove something, or give another answer."""
    home = found.state.place
    steps = _filling(finder.findings.tools.values(), home)
    for own in found.cases[:_MOST_TRIED]:
        if _stays_in_the_page(own) and any(step not in own.place.setup for step in steps):
            case = await finder.try_with(found, home.then(*steps), own.arguments)
            is_news = case.attempted.result != own.attempted.result
            if case.is_telling and (is_news or undoes(found.tool.suite_name, own.arguments)):
                yield case


def _filling(tools: Iterable[FoundTool], place: Place) -> list[SetupCall]:
    """A call of each tool that changes the page and takes none away, and two of one that adds."""
    firsts, seconds = list[SetupCall](), list[SetupCall]()
    for found in (each for each in tools if not (each.frame or each.only_reads)):
        name = found.tool.suite_name
        calls = [
            SetupCall(tool=name, args=case.arguments)
            for case in found.cases
            if case.place == place
            and _stays_in_the_page(case)
            and (case.attempted.effect.is_visible or case.attempted.effect.stored)
            and not undoes(name, case.arguments)
            and all(case.attempted.tools.find(tool.suite_name) for tool in found.page.tools)
        ]
        firsts += calls[:1]
        seconds += calls[1:2] if {"add", "create"} & verbs_of(name, {}) else ()
    return [*firsts[:_MOST_TOOLS], *seconds[:_MOST_SECOND_CALLS]]


def _stays_in_the_page(case: Case) -> bool:
    """With no reset, each write to the server would be there for every later case."""
    return case.is_telling and not (case.attempted.effect.writes or case.attempted.effect.url)
