"""The seam between a trial and its page, and the page that `--manifest` stands in with."""

from collections.abc import Callable, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from typing import Any, Protocol

from sweeper.settings.arm import Arm
from sweeper.store.records import Denial
from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.types import ExpectedCall, SetupCall
from sweeper.trial.shown import as_shown
from sweeper.trial.stages import Stages
from sweeper.trial.transcript import Absent, Listed, Observed, Returned


@dataclass(frozen=True)
class Trace:
    """What a visit leaves on record beside its transcript."""

    setup: tuple[str, ...] = ()
    """The set-up calls that ran."""
    denials: tuple[Denial, ...] = ()
    console_errors: tuple[str, ...] = ()
    failed_registrations: tuple[str, ...] = ()
    screenshot: bytes | None = None


class Page(Protocol):
    """Each method raises TrialFailed if the harness, and not the page, is at fault."""

    async def open(
        self, url: str | None, setup: Sequence[SetupCall], needed: list[ExpectedCall]
    ) -> Listed:
        """Load the page, run the set-up calls, and wait until its tools have settled."""

    async def list_tools(self, needed: list[ExpectedCall]) -> Listed:
        """The tools after a call."""

    async def explain_absence(self, missing: list[ExpectedCall]) -> Absent:
        """Why none of these tools is offered, or with none given, no tool at all."""

    async def call(self, tool: Tool, arguments: dict[str, Any], *, graded: bool) -> Returned: ...

    async def observe(self) -> Observed:
        """What the last graded call changed."""

    async def leave(self, *, missed: bool) -> Trace: ...


FreshPage = Callable[[str, Stages], AbstractAsyncContextManager[Page]]
"""Gives a trial of the named arm a page of its own."""


class StaticPage:
    """A fixed list of tools, none of which can run."""

    def __init__(self, manifest: Manifest, arm: Arm) -> None:
        self._manifest = manifest
        self._arm = arm

    async def open(
        self, url: str | None, setup: Sequence[SetupCall], needed: list[ExpectedCall]
    ) -> Listed:
        return await self.list_tools(needed)

    async def list_tools(self, needed: list[ExpectedCall]) -> Listed:
        return Listed(Manifest(tools=tuple(as_shown(self._manifest.tools, self._arm).values())))

    async def explain_absence(self, missing: list[ExpectedCall]) -> Absent:
        withheld = any(call.tool in self._arm.withheld for call in missing)
        return Absent("withheld" if withheld else "missing")

    async def call(self, tool: Tool, arguments: dict[str, Any], *, graded: bool) -> Returned:
        return Returned("held_back")

    async def observe(self) -> Observed:
        return Observed(())

    async def leave(self, *, missed: bool) -> Trace:
        return Trace()
