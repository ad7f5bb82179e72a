"""Makes calls that nobody wrote: decides what may run, and resets the site between them."""

import time
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import dataclass, field, replace

import anyio

from sweeper.errors import SweeperError
from sweeper.frozen import fingerprint
from sweeper.settings.declarations import Settings
from sweeper.settings.experiment import Experiment
from sweeper.suite.manifest import Tool
from sweeper.suite.types import PageStep
from sweeper.supervisor.unsaved import AT_ONCE, UnsavedSession, unsaved_session
from sweeper.trial.attempt import Attempt, Attempted
from sweeper.trial.stages import FailureCause
from sweeper_browser.address import is_loopback

_FLAGS = ("allow_writes", "allow_consequential")
_PATIENCE = 10
"""Seconds for a tool that was given made-up input, unless `--tool-timeout` says otherwise."""


class LimitReached(Exception):
    """No further attempt may start."""


@dataclass
class Attempts:
    session: UnsavedSession
    settings: Settings
    on_each: Callable[[int], None] = lambda _: None
    """Is told how many have ended."""
    made: int = 0
    most: float = float("inf")
    deadline: float = float("inf")
    """By `time.monotonic`."""
    has_written: bool = False
    """To a server."""
    approve: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self._width = (
            1 if self.settings.isolation == "tab" else self.settings.concurrency or AT_ONCE
        )
        self._slots, self._turn = anyio.Semaphore(self._width), anyio.Lock()
        self._known: dict[str, Attempted] = {}
        self._read_only: set[str] = set()
        self._needs_a_reset = False

    def flag_lacking(self, tool: Tool | None, *, consequential: bool = False) -> str | None:
        """For a tool, or with None for a button."""
        settings, annotations = self.settings, tool.annotations if tool else ()
        is_local = bool(settings.serve) or is_loopback(settings.page_address)
        return settings.flag_lacking(
            ("consequential",) if consequential else annotations,
            on_loopback=is_local and bool(settings.reset),
        )

    async def __call__(self, attempt: Attempt, *, again: bool = False) -> Attempted:
        """One that was made before is made anew only with `again`. Raises LimitReached."""
        attempt = attempt.model_copy(update={"approve": self.approve | attempt.approve})
        if again or (key := fingerprint(attempt.model_dump(mode="json"))) not in self._known:
            if isinstance(found := await self.unremembered(attempt), FailureCause):
                if found.fatal and found.stage == "login":
                    raise SweeperError(found.detail)
                found = Attempted(status="unreached", failure=found.detail)
            if again:
                return found
            self._known[key] = found
        return self._known[key]

    async def unremembered(self, attempt: Attempt) -> Attempted | FailureCause:
        """With a reset, one that may write runs alone."""
        steps = (*attempt.setup, *attempt.steps, *filter(None, [attempt.call]))
        may_write = any(
            step.action != "goto"
            if isinstance(step, PageStep)
            else step.tool not in self._read_only
            for step in steps
        )
        is_alone = (may_write or attempt.afresh) and bool(self.settings.reset)
        async with self._place(alone=is_alone, afresh=attempt.afresh) as was_reset:
            found = await self.session.attempt(attempt, after_a_reset=was_reset)
            wrote = isinstance(found, Attempted) and bool(found.effect.writes)
            self._needs_a_reset |= is_alone or wrote
        if isinstance(found, Attempted):
            self._read_only |= {t.suite_name for t in found.tools.tools if t.is_read_only}
        self.has_written |= wrote and may_write
        self.made += 1
        self.on_each(self.made)
        return found

    @asynccontextmanager
    async def _place(self, *, alone: bool, afresh: bool) -> AsyncIterator[bool]:
        held = 0
        try:
            async with self._turn:
                while held < (self._width if alone or self._is_due() else 1):
                    await self._slots.acquire()
                    held += 1
                if self.made >= self.most or time.monotonic() > self.deadline:
                    raise LimitReached
                was_reset = await self.reset_if_due(anyway=afresh and alone)
                while held > 1 and not alone:
                    self._slots.release()
                    held -= 1
            yield was_reset
        finally:
            for _ in range(held):
                self._slots.release()

    def _is_due(self) -> bool:
        return self._needs_a_reset and bool(self.settings.reset)

    async def reset_if_due(self, *, anyway: bool = False) -> bool:
        if is_due := anyway or self._is_due():
            await self.session.reset()
            self._needs_a_reset = False
        return is_due


@asynccontextmanager
async def open_attempts(experiment: Experiment, *, calls: bool = True) -> AsyncIterator[Attempts]:
    """On the page as it is, whatever an arm would show a judge.

    With no reset, only a flag that is typed for this command allows a write, on loopback too.
    """
    given, typed = experiment.settings, experiment.request.flags
    if calls and not given.executes:
        raise SweeperError("This makes real calls. Leave out --no-execute and --manifest.")
    name, arm = next(iter(given.arms.items()))
    changes = {
        **{flag: getattr(given, flag) and bool(given.reset or typed.get(flag)) for flag in _FLAGS},
        "arms": {name: arm.model_copy(update={"tools": {}})},
        "tool_timeout": given.tool_timeout
        if "tool_timeout" in given.model_fields_set
        else _PATIENCE,
    }
    settings = given.model_copy(update=changes)
    opening = unsaved_session(
        replace(experiment, settings=settings), judged=False, trusts_loopback=bool(settings.reset)
    )
    async with opening as session:
        attempts = Attempts(session, settings)
        await attempts.reset_if_due(anyway=calls)
        yield attempts
        await attempts.reset_if_due()
