"""The seam between a trial and its page, and the page that `--manifest` stands in with."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from sweeper.scoring.facts import (
    Absent,
    Checked,
    Observed,
    PageState,
    Reading,
    Returned,
    Survey,
    Viewed,
    Visited,
)
from sweeper.settings.arm import Arm
from sweeper.store.records import Denial
from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.types import ExpectedCall, PageCheck, PageStep, Utterance
from sweeper.trial.shown import as_shown, is_hidden, kept_from_judge
from sweeper.trial.stages import Stages, TrialFailed
from sweeper_judge.protocol import Call


@dataclass(frozen=True)
class Trace:
    """What a visit leaves on record beside its transcript."""

    setup: tuple[str, ...] = ()
    """The set-up calls that ran."""
    denials: tuple[Denial, ...] = ()
    console_errors: tuple[str, ...] = ()
    hidden_tools: tuple[str, ...] = ()
    failed_registrations: tuple[str, ...] = ()
    screenshot: bytes | None = None


@dataclass(frozen=True)
class OutsideCall:
    """A call or a click of an outside program."""

    name: str
    arguments: dict[str, Any]
    returned: Returned
    offered: Manifest
    """The page's tools at that moment."""


class Page(Protocol):
    """Each method raises TrialFailed if the harness, and not the page, is at fault."""

    async def open(
        self, url: str | None, utterance: Utterance | None, needed: list[ExpectedCall]
    ) -> Manifest:
        """Load the page, and wait until its tools have settled.

        For an utterance, also run its set-up calls, and wait for a needed tool that comes late.
        """

    async def list_tools(self, needed: list[ExpectedCall]) -> Manifest:
        """The tools after a call."""

    async def explain_absence(self, missing: list[ExpectedCall]) -> Absent:
        """Why none of these tools is offered, or with none given, no tool at all."""

    async def call(self, tool: Tool, arguments: dict[str, Any], *, graded: bool) -> Returned: ...

    async def observe(self, *, closely: bool) -> Observed:
        """What came of the last graded call."""

    async def read_checks(self, checks: Sequence[PageCheck], before: Checked | None) -> Checked:
        """As they stand, or given how they read `before` the calls, once the page is done."""

    async def state(self, *, patient: bool, after_a_call: bool) -> PageState:
        """How it stands once it has come to rest, for a recording."""

    async def first_visit(self, readers: Sequence[str], *, patient: bool) -> Visited:
        """What a new visitor's page fetches, and what up to three of these calls return there."""

    async def last_visit(self, readers: Sequence[str], *, reload: bool, patient: bool) -> Visited:
        """The same on this page. Nothing can be asked of it afterwards."""

    async def view(self) -> Viewed: ...

    async def act(self, call: Call) -> Returned:
        """Click, type or choose, by a ref of the last `view`."""

    async def lend(self, use: Callable[[str, str], Awaitable[None]]) -> list[OutsideCall]:
        """What is done to the page during `use`, which gets its address and the browser's."""

    async def take(self, step: PageStep) -> str | None:
        """Why the step, whose element is there already, failed."""

    async def survey(self) -> Survey: ...

    async def form_issues(self) -> list[tuple[str, str]]:
        """What the browser finds wrong with its forms as tools: the kind, and the element."""

    async def leave(self, *, missed: bool, doubted: bool = False) -> Trace: ...


FreshPage = Callable[[str, Stages], AbstractAsyncContextManager[Page]]
"""Gives a trial of the named arm a page of its own."""


class StaticPage:
    """A fixed list of tools, none of which can run."""

    def __init__(self, manifest: Manifest, arm: Arm) -> None:
        self._tools = [tool for tool in manifest.tools if not is_hidden(tool.annotations)]
        self._hidden = tuple(t.name for t in manifest.tools if is_hidden(t.annotations))
        self._arm = arm

    async def open(
        self, url: str | None, utterance: Utterance | None, needed: list[ExpectedCall]
    ) -> Manifest:
        return await self.list_tools(needed)

    async def list_tools(self, needed: list[ExpectedCall]) -> Manifest:
        shown = as_shown(self._tools, self._arm)
        return Manifest(tools=tuple(shown.values()))

    async def explain_absence(self, missing: list[ExpectedCall]) -> Absent:
        return kept_from_judge(missing, self._arm, self._hidden) or Absent()

    async def call(self, tool: Tool, arguments: dict[str, Any], *, graded: bool) -> Returned:
        return Returned("held_back")

    async def observe(self, *, closely: bool) -> Observed:
        return Observed()

    async def read_checks(self, checks: Sequence[PageCheck], before: Checked | None) -> Checked:
        return Checked((Reading("not_run"),) * len(checks))

    async def state(self, *, patient: bool, after_a_call: bool) -> PageState:
        return PageState()

    async def first_visit(self, readers: Sequence[str], *, patient: bool) -> Visited:
        return Visited()

    async def last_visit(self, readers: Sequence[str], *, reload: bool, patient: bool) -> Visited:
        return Visited()

    async def view(self) -> Viewed:
        return Viewed()

    async def act(self, call: Call) -> Returned:
        return Returned("held_back")

    async def lend(self, use: Callable[[str, str], Awaitable[None]]) -> list[OutsideCall]:
        raise TrialFailed("trial_threw", "A list of tools has no browser to lend.", fatal=True)

    async def take(self, step: PageStep) -> str | None:
        return "a list of tools has no page"

    async def survey(self) -> Survey:
        return Survey()

    async def form_issues(self) -> list[tuple[str, str]]:
        return []

    async def leave(self, *, missed: bool, doubted: bool = False) -> Trace:
        return Trace(hidden_tools=self._hidden)
