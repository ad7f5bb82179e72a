"""Searches a site breadth first: by links alone, or also by calls and buttons."""

import asyncio
import datetime
import time
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from enum import IntEnum, auto
from functools import partial
from urllib.parse import urlsplit

import anyio

from sweeper.errors import SweeperError
from sweeper.exploring.attempts import Attempts, LimitReached
from sweeper.exploring.calls import CallFinder, shape_of, undoes, why_not_to_call
from sweeper.exploring.examples import choices_of
from sweeper.exploring.found import Case, Findings, FoundTool, Place, State
from sweeper.exploring.in_use import calls_on_a_page_in_use
from sweeper.exploring.links import from_root, looks_consequential, page_of, route_of, signs_out
from sweeper.exploring.parameters import calls_for_parameters
from sweeper.exploring.ways import places_with_work, step_to, steps_for
from sweeper.scoring.evidence.claims import seems_to_read
from sweeper.suite.types import PageStep, SetupCall
from sweeper.supervisor.launcher import first_cause
from sweeper.supervisor.unsaved import AT_ONCE
from sweeper.text.addresses import hidden_address
from sweeper.trial.attempt import Attempt, Attempted
from sweeper.trial.stages import FailureCause

SECONDS = 100
LINKS = 100
MOST_STEPS = 6
_TRIES_A_SECOND = 5
_MOST_STATES = 300
_MOST_ROUTES = 10
_MOST_TRIES_OF_A_TOOL = 20
_MOST_CHOICES = 8
_MOST_REVISITED = 3
_MOST_CASES = 5

Job = Callable[[], Awaitable[None]]


class _Turn(IntEnum):
    """What is done first. What is least likely to find anything is what a limit leaves out."""

    LINK = auto()
    READ = auto()
    """Before any write, so that its result may give that its arguments."""
    WRITE = auto()
    RETRY = auto()
    SECOND_CALL = auto()
    BUTTON = auto()
    ROUTE = auto()
    REVISIT = auto()
    PARAMETER = auto()
    IN_USE = auto()
    ALIKE = auto()


@dataclass(frozen=True)
class Limits:
    links: int
    seconds: float | None = None
    """None if only links are followed."""
    for_a_suite: bool = True
    """Also look for a second call of each tool."""


class Search:
    def __init__(self, attempts: Attempts, findings: Findings, limits: Limits) -> None:
        self._attempts, self._findings, self._limits = attempts, findings, limits
        self.finder = CallFinder(
            attempts, findings, attempts.settings.date or datetime.date.today()
        )
        self._jobs: defaultdict[_Turn, list[Job]] = defaultdict(list)
        self._states: list[State] = []
        self._times = Counter[Hashable]()
        self._origin = ("", "")
        self._retried_with: Hashable = None

    async def run(self, start: str | None) -> None:
        """Raises SweeperError if it finds no tool."""
        attempts, findings, seconds = self._attempts, self._findings, self._limits.seconds
        if isinstance(first := await attempts.unremembered(Attempt(url=start)), FailureCause):
            raise SweeperError(first.explained)
        findings.links.may_commit = not attempts.flag_lacking(None, consequential=True)
        self._origin = urlsplit(first.survey.address)[:2]
        self._reach(State(Place(start), first.tools, first.survey))
        if seconds:
            attempts.deadline, attempts.most = time.monotonic() + seconds, _TRIES_A_SECOND * seconds
        try:
            await self._work_off()
        finally:
            attempts.deadline = attempts.most = float("inf")
            findings.left += sum(map(len, self._jobs.values()))
            findings.tries, findings.has_written = attempts.made, attempts.has_written
        if not findings.tools:
            try:
                (await attempts.session.read_page(start)).tools_or_error()
            except SweeperError as error:
                followed = f" Links followed: {len(findings.links.followed)}."
                raise SweeperError(f"{error}{followed if self._limits.links else ''}") from None
            raise SweeperError("The page's tools came too late to be seen. Raise --settle.")

    async def _work_off(self) -> None:
        running, ended = list[_Turn](), anyio.Semaphore(0)

        async def run(turn: _Turn, job: Job) -> None:
            await self._within_limits(job)
            running.remove(turn)
            ended.release()

        with first_cause():
            async with anyio.create_task_group() as tasks:
                while True:
                    if not self._findings.limit and (due := self._next_job(running)):
                        running.append(due[0])
                        tasks.start_soon(run, *due)
                    elif running:
                        await ended.acquire()
                    else:
                        return

    def _next_job(self, running: list[_Turn]) -> tuple[_Turn, Job] | None:
        """A first call waits for what may give it its arguments, and a call on another route for
        the first. The rest fill the gaps.
        """
        links, first = self._findings.links, min(running, default=_Turn.ALIKE)
        of_a_route = {_Turn.LINK: 2, _Turn.ALIKE: 12 if self._limits.seconds else float("inf")}
        for turn in _Turn:
            waits = turn <= _Turn.RETRY or turn == _Turn.IN_USE
            waits |= turn == _Turn.ROUTE and first <= _Turn.WRITE
            room = AT_ONCE if turn <= first else 0 if waits else AT_ONCE // 2
            if len(running) >= room or (turn in of_a_route and _Turn.LINK in running):
                continue
            most = min(AT_ONCE, self._limits.links - len(links.followed))
            if turn in of_a_route and (urls := links.take(most, of_a_route[turn])):
                return _Turn.LINK, partial(self._follow, urls)
            if turn == _Turn.RETRY and turn not in running and not self._jobs[turn]:
                self._jobs[turn] += self._retries()
            if self._jobs[turn]:
                return turn, self._jobs[turn].pop(0)
        return None

    async def _within_limits(self, job: Job) -> None:
        try:
            await job()
        except LimitReached:
            most, seconds = self._attempts.most, self._limits.seconds
            self._findings.limit = (
                f"{seconds:g} s" if self._attempts.made < most else f"{most:g} tries"
            )
            self._findings.left += 1

    async def _follow(self, urls: list[str]) -> None:
        """Their results are taken in order, so that the first page that offers a tool stays so."""
        loaded: dict[str, Attempted] = {}

        async def load(url: str) -> None:
            loaded[url] = await self._attempts(Attempt(url=url))

        await asyncio.gather(*(self._within_limits(partial(load, url)) for url in urls))
        for url, attempted in ((url, loaded[url]) for url in urls if url in loaded):
            if attempted.failure or not self._is_on_the_site(attempted):
                cause = hidden_address(attempted.failure) or "it leads to another site"
                self._findings.links.failed[page_of(url)] = cause
            else:
                self._reach(State(Place(url), attempted.tools, attempted.survey))

    def _is_on_the_site(self, attempted: Attempted) -> bool:
        return urlsplit(attempted.survey.address)[:2] == self._origin

    def _count(self, *what: Hashable) -> int:
        """How often it was met before."""
        self._times[what] += 1
        return self._times[what] - 1

    def _reach(self, state: State) -> None:
        findings, place, route = self._findings, state.place, route_of(state.survey.address)
        if not place.setup:
            findings.links.note_loaded(state.survey.address)
        findings.links.note(state.survey)
        findings.known.note_page(state.survey)
        if len(self._states) < _MOST_STATES:
            self._states.append(state)
        for tool in state.tools.tools:
            label = state.tools.label(tool)
            is_new_here = not place.setup and not self._count("route", label, route)
            if found := findings.tools.get(label):
                if len(place.setup) < len(found.state.place.setup):
                    found.state, found.tool = state, tool
                    self._queue_first_call(found, state)
                elif (
                    is_new_here
                    and self._limits.seconds
                    and self._count("routes", label) < _MOST_ROUTES
                ):
                    self._jobs[_Turn.ROUTE].append(partial(self._call_on_route, found, state))
            else:
                findings.tools[label] = FoundTool(tool, state)
                self._queue_first_call(findings.tools[label], state)
        if self._limits.seconds and len(place.setup) < MOST_STEPS:
            self._queue_buttons(state, route)

    def _queue_first_call(self, found: FoundTool, state: State) -> None:
        if not self._limits.seconds:
            return
        if cause := why_not_to_call(found.tool, self._attempts):
            found.not_tried = cause
        else:
            turn = _Turn.READ if found.tool.is_read_only else _Turn.WRITE
            self._jobs[turn].append(partial(self._first_call, found, state))

    def _queue_buttons(self, state: State, route: str) -> None:
        is_a_revisit = state.is_given_work and self._count("given work") < _MOST_REVISITED
        for button in state.survey.buttons:
            is_grave = looks_consequential(button.words, button.hints)
            if signs_out(f"{button.words} {button.hints}"):
                continue
            if flag := self._attempts.flag_lacking(None, consequential=is_grave):
                self._findings.held_buttons[button.words or button.selector] = flag
            elif not self._count("button", route, button.selector) and not (
                is_grave and undoes(button.words)
            ):
                is_alike = (
                    self._count("button", button.selector) or self._count("kind", button.kind) > 1
                )
                is_deep = sum(
                    isinstance(s, PageStep) and s.action == "click" for s in state.place.setup
                )
                steps = steps_for(button, self.finder.today, self._findings.known)
                self._jobs[_Turn.ALIKE if is_alike or is_deep else _Turn.BUTTON].append(
                    partial(self._take, state, steps)
                )
        # A cart offers more once something is in it.
        for address, _ in state.survey.links if is_a_revisit else ():
            link = page_of(address)
            is_known = link in self._findings.links.followed and route_of(link) != route
            if is_known and not self._count("revisit", state.place.setup[-1].tool, route_of(link)):
                self._jobs[_Turn.REVISIT].append(
                    partial(self._take, state, (step_to(link, state),))
                )

    async def _take(self, state: State, steps: tuple[PageStep, ...]) -> None:
        attempted = await self._attempts(state.place.attempt(steps=steps))
        if not attempted.failure:
            await self._arrive(state.place.then(*steps), attempted, state)

    async def _arrive(
        self,
        place: Place,
        attempted: Attempted,
        before: State,
        *,
        is_given_work: bool = False,
        is_real: bool = True,
    ) -> None:
        """Where the page has moved, its address alone may lead to the same, if that `is_real`."""
        effect, address = attempted.effect, attempted.survey.address
        if not self._is_on_the_site(attempted):
            return
        has_moved = page_of(address) != page_of(before.survey.address)
        names = frozenset(tool.suite_name for tool in attempted.tools.tools)
        is_plain = (
            has_moved and is_real and not effect.writes and self._findings.links.is_safe(address)
        )
        if is_plain and not self._count("shortcut", route_of(address), names):
            with suppress(LimitReached):
                direct = await self._attempts(Attempt(url=from_root(address)))
                if not direct.failure and page_of(direct.survey.address) == page_of(address):
                    self._reach(State(Place(from_root(address)), direct.tools, direct.survey))
        self._reach(State(place, attempted.tools, attempted.survey, is_given_work, effect))

    async def _first_call(self, found: FoundTool, state: State) -> None:
        case = await self.finder.find(found, state.place, state.survey)
        if case.is_telling:
            found.cases = [c for c in found.cases if len(c.place.setup) <= len(case.place.setup)]
        await self._keep(found, case, state)

    async def _keep(self, found: FoundTool, case: Case, state: State) -> None:
        if case.works and found.failures and not found.works:
            case = await self.finder.repeated(found, case)
        found.take(case)
        name, effect = found.tool.suite_name, case.attempted.effect
        if not case.works or len(case.place.setup) >= MOST_STEPS:
            return
        await self._go_on_from(found, case, state)
        if case.is_telling and not self._count("second", found.label):
            if self._limits.for_a_suite:
                self._jobs[_Turn.IN_USE].append(partial(self._calls_in_use, found))
                if shape_of(found.tool).properties:
                    self._jobs[_Turn.SECOND_CALL].append(partial(self._second_call, found, state))
            if effect.url or case.attempted.tools.hash != state.tools.hash:
                # Each choice may lead somewhere else.
                for key, shape in shape_of(found.tool).properties.items():
                    for choice in choices_of(shape)[:_MOST_CHOICES]:
                        if key in case.arguments and self._count("choices", name) < _MOST_CHOICES:
                            other = replace(case, arguments=case.arguments | {key: choice})
                            self._jobs[_Turn.BUTTON].append(
                                partial(self._other_choice, found, other, state)
                            )

    async def _go_on_from(self, found: FoundTool, case: Case, state: State) -> None:
        name, effect = found.tool.suite_name, case.attempted.effect
        # A step of a set-up cannot name a frame.
        if (
            case.works
            and not found.frame
            and not self._count("after", name, repr(case.place), repr(case.arguments))
        ):
            is_drawn = effect.is_visible and not seems_to_read(name)
            has_changed = bool(effect.writes or effect.stored or is_drawn)
            gives_work = has_changed and not (
                found.tool.is_read_only or undoes(name, case.arguments)
            )
            place = case.place.then(SetupCall(tool=name, args=case.arguments))
            await self._arrive(
                place, case.attempted, state, is_given_work=gives_work, is_real=case.is_telling
            )

    async def _other_choice(self, found: FoundTool, case: Case, state: State) -> None:
        await self._go_on_from(
            found, await self.finder.try_with(found, case.place, case.arguments), state
        )

    async def _second_call(self, found: FoundTool, state: State) -> None:
        first, had_failed = found.cases[0], found.failures
        case = await self.finder.find(found, first.place, state.survey, variant=1)
        # A first failure casts doubt on the call that worked before it.
        is_doubted = found.failures and not had_failed
        if is_doubted and not (again := await self.finder.repeated(found, first)).works:
            found.cases, found.other_routes = [again], []
            return
        if case.is_telling and len(found.cases) < 2 and case.place == found.cases[0].place:
            await self._keep(found, case, state)
        self._jobs[_Turn.PARAMETER].append(partial(self._further_calls, found, state))

    async def _further_calls(self, found: FoundTool, state: State) -> None:
        async for case in calls_for_parameters(self.finder, found, state.survey):
            found.cases.append(case)
            if len(found.cases) >= _MOST_CASES:
                return

    async def _calls_in_use(self, found: FoundTool) -> None:
        async for case in calls_on_a_page_in_use(self.finder, found):
            found.other_routes.append(case)

    async def _call_on_route(self, found: FoundTool, state: State) -> None:
        if not found.cases or any(case.place == state.place for case in found.cases):
            return
        # A call that leads to this very page has nothing to do here.
        here = page_of(state.survey.address)
        known = [
            c
            for c in found.cases
            if not (c.attempted.effect.url and page_of(c.attempted.effect.url) == here)
        ]
        if not known:
            return
        case = await self.finder.try_with(found, state.place, known[0].arguments)
        if not (case.works or case.attempted.has_frozen):
            case = await self.finder.find(found, state.place, state.survey)
        if case.is_telling and not found.has_a_telling_case:
            await self._keep(found, case, state)
        elif found.works and (
            case.is_telling
            or (case.works and found.only_reads)
            or not (case.works or case.attempted.is_only_unproven or undoes(found.label))
        ):
            found.other_routes.append(case)

    def _retries(self) -> Iterator[Job]:
        """For each tool with no telling call, whenever something has been learnt."""
        learnt = len(self._states), len(self._findings.known)
        if learnt != self._retried_with:
            self._retried_with = learnt
            for found in self._findings.tools.values():
                if found.is_worth_a_retry:
                    yield partial(self._retry, found)

    async def _retry(self, found: FoundTool) -> None:
        # A value that the site has shown since is worth more tries.
        names, known = shape_of(found.tool).required, self._findings.known
        values = tuple(tuple(known.like(name, found.tool.suite_name)[:2]) for name in names)
        if not self._count("values", found.label, values) and self._count("more", found.label) < 3:
            found.tries //= 2
        for state in (found.state, *places_with_work(found, self._states)):
            if not found.is_worth_a_retry or found.tries >= _MOST_TRIES_OF_A_TOOL:
                return
            await self._keep(found, await self.finder.find(found, state.place, state.survey), state)
