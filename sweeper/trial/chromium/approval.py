"""Sees a call through to its answer, and does what a person would where it waits for one."""

import time
from dataclasses import dataclass

import anyio

from sweeper.files.places import shown
from sweeper.scoring.evidence.proof import unanswered
from sweeper.scoring.facts import Returned
from sweeper.trial.stages import TrialFailed
from sweeper_browser.invocation import Invocation
from sweeper_browser.protocol import BadSelector
from sweeper_browser.tab import Tab

PENDING_FORM = "pending form submission"
"""What a judge is told of a form that is filled in and waits for a person."""
UNSENT_FORM = Returned(
    "not_approved",
    PENDING_FORM,
    "was filled in and not sent. Pass --allow-consequential, or say execute: false",
)

_POLL = 0.25
_LEAST_PATIENCE = 2
"""A tool may open a dialog and go on working, so it must have rested this many seconds."""


@dataclass
class Approval:
    """Of one call."""

    tab: Tab
    allowed: bool
    selector: str | None
    """The suite's `approve`."""
    settle: float
    waiting: Returned | None = None
    """What comes of the call if it ends now, while it rests at a dialog."""
    _clicked: bool = False

    async def answer_to(self, invocation: Invocation) -> Returned:
        """The caller bounds it."""
        self.tab.activity.approves = self.allowed
        if await invocation.is_a_filled_form():
            if obstacle := await self._lasting_obstacle(invocation):
                return Returned("failed", error=f"a person could not send the form: {obstacle}")
            if not self.allowed:
                return UNSENT_FORM
            await invocation.send()
        resting_since = time.monotonic()
        while not (response := await invocation.response(within=_POLL)):
            if withheld := await self._approve_if_asked():
                return withheld
            signs = await self.tab.signs()
            if self._clicked or not signs.prompts or signs.busy or self.tab.awaits_an_answer:
                resting_since, self.waiting = time.monotonic(), None
            else:
                self.waiting = Returned("not_approved", error=unanswered(signs.prompts[0]))
            rested = time.monotonic() - resting_since > max(self.settle, _LEAST_PATIENCE)
            if self.waiting and rested and not invocation.has_ended:
                return self.waiting
        self.waiting = None
        self.tab.activity.note_return()
        if response.status == "failed":
            return Returned("failed", error=response.error)
        return await self._approve_afterwards() or Returned("completed", response.output)

    async def _lasting_obstacle(self, invocation: Invocation) -> str | None:
        """A page may enable its button a moment after the fields are filled."""
        with self.tab.time_limit(self.settle):
            while await invocation.obstacle():  # noqa: ASYNC110
                await anyio.sleep(_POLL / 5)
            return None
        return await invocation.obstacle()

    async def _approve_afterwards(self) -> Returned | None:
        """A tool may answer first, and leave its question on the page."""
        if not self.selector or self._clicked:
            return None
        with self.tab.time_limit(self.settle):
            while not await self._is_asked():  # noqa: ASYNC110
                await anyio.sleep(_POLL / 5)
        return await self._approve_if_asked()

    async def _approve_if_asked(self) -> Returned | None:
        """What comes of the call, if it may not be approved."""
        if self._clicked or not await self._is_asked():
            return None
        if not self.allowed:
            step = "Pass --allow-consequential, or say execute: false"
            return Returned("not_approved", error=f"waits for a click on {self.selector}. {step}")
        self._clicked = True
        await self.tab.click(self.selector or "")
        return None

    async def _is_asked(self) -> bool:
        try:
            return bool(self.selector and await self.tab.shows(self.selector))
        except BadSelector:
            detail = f"The suite's approve, {shown(self.selector)}, is not a valid CSS selector."
            raise TrialFailed("bad_check", f"{detail} Mend it.", fatal=True) from None
