"""The Page of a real trial: it makes each move in a tab of Chromium."""

import math
import time
from collections.abc import Awaitable, Callable, Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sweeper.scoring.evidence.effect import lost_write
from sweeper.scoring.evidence.errors import reported_error
from sweeper.scoring.evidence.proof import declined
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
from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.types import EVERY_TOOL, ExpectedCall, PageCheck, PageStep, SetupCall, Utterance
from sweeper.text.storable import sendable
from sweeper.trial.agents.views import MOST_SNAPSHOT
from sweeper.trial.chromium.absence import may_yet_come, why_absent
from sweeper.trial.chromium.changes import wait_while_busy
from sweeper.trial.chromium.checking import read, read_afterwards
from sweeper.trial.chromium.lending import lend
from sweeper.trial.chromium.observation import follow_writes, glance, look_closely
from sweeper.trial.chromium.states import first_visit, last_visit, state_of, survey_of
from sweeper.trial.chromium.steps import take_step
from sweeper.trial.chromium.visit import WHY_HELD, Visit
from sweeper.trial.page import OutsideCall, Trace
from sweeper.trial.shown import as_shown, is_hidden, kept_from_judge
from sweeper.trial.stages import TrialFailed
from sweeper_browser.protocol import PageTool
from sweeper_judge.protocol import Call

_AFTER_A_CALL = 0.25
"""Real pages swap their tools some 100 ms after one has returned."""
_ACTION_SECONDS = 5


class ChromiumPage:
    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self._tab, self._site, self._settings = visit.tab, visit.site, visit.settings
        self._setup_ran: list[str] = []
        self._hidden: dict[str, None] = {}
        self._approve: Mapping[str, str] = {}
        self._route: list[str] = []
        """The set-up, and each tool that has been called since."""
        self._is_as_expected = True
        """False once a call was left undone, which may be what would register a tool."""
        self._last_called: PageTool | None = None
        self._has_lacked_a_tool = False
        self._page_tools: dict[tuple[str, str | None], PageTool] = {}
        """By the name that the judge was shown, and the frame."""

    async def open(
        self, url: str | None, utterance: Utterance | None, needed: list[ExpectedCall]
    ) -> Manifest:
        visit, setup = self._visit, utterance.setup if utterance else ()
        self._approve = utterance.approve if utterance else {}
        await visit.load(url)
        for done, step in enumerate(setup):
            own = [] if isinstance(step, PageStep) else [ExpectedCall(tool=step.tool)]
            if own or not done:
                await visit.settle(setup[:done], own)
            if own:
                await self._await_late(repr(setup[:done]), own)
            if self._settings.no_execute:
                self._is_as_expected = False
            elif isinstance(step, PageStep):
                await self._set_up_by_hand(step)
            elif not await self._set_up(step):
                break
        await visit.settle(setup, needed)
        if utterance and (needed or utterance.kind != "tool"):
            await self._await_late(repr(setup), [call for call in needed if not call.optional])
        self._route = [repr(setup)]
        self._is_as_expected &= (
            bool(utterance and utterance.execute) and not self._settings.no_execute
        )
        listed = self._listed(await self._tab.whole_tools())
        await visit.confirm_served()
        visit.confirm_own_requests()
        return listed

    async def list_tools(self, needed: list[ExpectedCall]) -> Manifest:
        """The old tools may linger after a call, so no remembered state is trusted here."""
        visit, tab, settings = self._visit, self._tab, self._settings
        visit.stages.current = "settle"
        brief = min(_AFTER_A_CALL, settings.settle)
        give_up = time.monotonic() + settings.tool_timeout

        async def was_busy() -> bool:
            return await wait_while_busy(tab, give_up - time.monotonic())

        with visit.loading():
            await tab.settle(brief)
        if await was_busy():
            with visit.loading():
                await tab.settle(brief)
        while not visit.offers_any(needed):
            with visit.loading():
                await tab.moves()
                await tab.settle(settings.settle, lambda: visit.offers_any(needed))
                await tab.settle(brief)
                moves = await tab.moves()
            if visit.offers_any(needed) or time.monotonic() > give_up:
                break
            if not (await was_busy() or (moves and (await visit.background()).left_of(moves))):
                break
        if needed:
            await self._await_late(tuple(self._route), needed)
        return self._listed(await tab.whole_tools())

    async def explain_absence(self, missing: list[ExpectedCall]) -> Absent:
        visit, tab = self._visit, self._tab
        await self._site.browser.confirm_alive()
        self._has_lacked_a_tool = True
        if not tab.tools():
            await self._site.browser.confirm_webmcp()
        await visit.confirm_served(scripts=True)
        if kept := kept_from_judge(missing, visit.arm, self._hidden):
            return kept
        with visit.loading():
            return await why_absent(tab, self._page_names(missing))

    async def call(self, tool: Tool, arguments: dict[str, Any], *, graded: bool) -> Returned:
        page_tool = self._last_called = self._page_tools[tool.name, tool.frame]
        if self._settings.no_execute:
            returned = Returned("held_back")
        elif flag := self._visit.flag_lacking(page_tool):
            why = f"was not run, since it {WHY_HELD[flag]}. Pass {flag}, or say execute: false"
            returned = Returned("held_back", error=why)
        else:
            self._visit.stages.current = "execute"
            await self._visit.mark(graded=graded)
            approve = self._approve.get(EVERY_TOOL) if "readOnly" not in tool.annotations else None
            started = time.monotonic()
            returned = await self._visit.invoke(
                page_tool, arguments, approve or self._approve.get(tool.suite_name)
            )
            returned = replace(returned, milliseconds=round((time.monotonic() - started) * 1000))
        self._route += [] if "readOnly" in tool.annotations else [tool.suite_name]
        self._is_as_expected &= returned.status == "completed" and not declined(
            self._tab.activity.dialogs
        )
        return returned

    async def observe(self, *, closely: bool) -> Observed:
        visit, annotations = self._visit, self._last_called.annotations if self._last_called else ()
        visit.stages.current = "observe"
        if closely:
            seen = await look_closely(visit, is_form="form" in annotations)
        else:
            seen = await (glance(visit) if "readOnly" in annotations else follow_writes(visit))
        if seen.changed is None or (closely and not seen.changed):
            await self._site.browser.confirm_alive()
        return seen

    async def read_checks(self, checks: Sequence[PageCheck], before: Checked | None) -> Checked:
        if self._settings.no_execute:
            return Checked((Reading("not_run"),) * len(checks))
        self._visit.stages.current = "verify"
        if before:
            return await read_afterwards(checks, before, self._visit)
        return Checked(tuple([await read(check, self._visit, before=True) for check in checks]))

    async def state(self, *, patient: bool, after_a_call: bool) -> PageState:
        return await state_of(self._visit, patient=patient, after_a_call=after_a_call)

    async def first_visit(self, readers: Sequence[str], *, patient: bool) -> Visited:
        return await first_visit(self._visit, readers, patient=patient)

    async def last_visit(self, readers: Sequence[str], *, reload: bool, patient: bool) -> Visited:
        return await last_visit(self._visit, readers, reload=reload, patient=patient)

    async def view(self) -> Viewed:
        self._visit.stages.current = "view"
        with self._visit.loading():
            title, snapshot = await self._tab.actions.snapshot(MOST_SNAPSHOT)
        await self._visit.note_passwords()
        found = (self._tab.inspector.url, title, snapshot)
        return Viewed(*(sendable(self._site.portless(text), math.inf) for text in found))

    async def act(self, call: Call) -> Returned:
        if self._settings.no_execute:
            return Returned("held_back")
        self._visit.stages.current = "execute"
        await self._visit.mark(graded=True)
        seconds = min(self._settings.tool_timeout, _ACTION_SECONDS)
        self._last_called = None
        self._tab.activity.approves = self._settings.allow_consequential
        error = await self._tab.actions.act(call.name, call.arguments, seconds)
        await self._visit.note_passwords()
        return Returned("failed", error=error) if error else Returned("completed", "done")

    async def lend(self, use: Callable[[str, str], Awaitable[None]]) -> list[OutsideCall]:
        return await lend(self._visit, use, self._listed)

    async def take(self, step: PageStep) -> str | None:
        if step.action != "goto" and (flag := self._visit.flag_lacking(None)):
            return f"it needs {flag}"
        return await take_step(self._visit, step, waits=False)

    async def survey(self) -> Survey:
        return await survey_of(self._visit)

    async def form_issues(self) -> list[tuple[str, str]]:
        with self._visit.loading():
            return await self._tab.inspector.form_issues()
        return []

    async def leave(self, *, missed: bool, doubted: bool = False) -> Trace:
        self._visit.confirm_own_requests()
        screenshot = None
        if missed or doubted:
            self._visit.may_lack_a_login = bool(self._last_called) or self._has_lacked_a_tool
        if missed:
            await self._visit.confirm_no_outage()
            if self._settings.screenshots == "failures":
                with self._visit.stages.paused():
                    screenshot = await self._tab.screenshot()
        return Trace(
            setup=tuple(self._setup_ran),
            denials=self._visit.denials(),
            console_errors=tuple(self._tab.activity.console_errors),
            hidden_tools=tuple(self._hidden),
            failed_registrations=tuple(self._tab.activity.failed_registrations),
            screenshot=screenshot,
        )

    def _listed(self, tools: Sequence[PageTool]) -> Manifest:
        found = []
        for tool in tools:
            self._site.known_tools.add(tool.name)
            if is_hidden(tool.annotations):
                self._hidden[tool.name] = None
            else:
                found.append(tool)
        shown = as_shown(list(map(self._site.described, found)), self._visit.arm)
        self._page_tools |= {(tool.name, tool.frame): found[at] for at, tool in shown.items()}
        return Manifest(tools=tuple(shown.values()))

    def _page_names(self, calls: list[ExpectedCall]) -> set[str]:
        return {self._visit.arm.page_names.get(call.tool, call.tool) for call in calls}

    async def _await_late(self, start: Hashable, needed: list[ExpectedCall]) -> None:
        """Unless it is there, or it is known why not."""
        if (self._tab.tools() and self._visit.offers_any(needed)) or not self._is_as_expected:
            return
        if may_yet_come(await self.explain_absence(needed), self._tab, self._page_names(needed)):
            await self._visit.await_late(start, needed)

    async def _set_up_by_hand(self, step: PageStep) -> None:
        self._visit.stages.current = "setup"
        if step.action != "goto" and (flag := self._visit.flag_lacking(None)):
            detail = f"The set-up step {step.label} may write, off loopback. Pass {flag}."
            raise TrialFailed("setup_failed", detail, fatal=True)
        if cause := await take_step(self._visit, step):
            self._visit.confirm_own_requests()
            raise TrialFailed("setup_failed", f"the set-up step {step.label} failed: {cause}")
        self._setup_ran.append(step.action)

    async def _set_up(self, call: SetupCall) -> bool:
        """Run one set-up call. False if the page may not use WebMCP, which is an outcome."""
        visit = self._visit
        visit.stages.current = "setup"
        tool = visit.page_tool(call.tool)
        if tool is None:
            await visit.confirm_served(scripts=True)
            with visit.loading():
                if await self._tab.inspector.unsupported():
                    return False
            visit.confirm_own_requests()
            raise TrialFailed("setup_failed", f"the page has no set-up tool {call.tool}")
        if flag := visit.flag_lacking(tool):
            detail = f"The set-up call {call.tool} {WHY_HELD[flag]}. Pass {flag}."
            raise TrialFailed("setup_failed", detail, fatal=True)
        await visit.mark(graded=False)
        returned = await visit.invoke(tool, call.args, self._approve.get(call.tool))
        waiting = returned.error if returned.status == "not_approved" else None
        if waiting := waiting or declined(self._tab.activity.dialogs):
            raise TrialFailed("setup_failed", f"The set-up call {call.tool} {waiting}.", fatal=True)
        cause = returned.error or reported_error(returned.result)
        if (
            not cause
            and "readOnly" not in tool.annotations
            and any(e.is_write for e in self._tab.exchanges)
        ):
            cause = lost_write(await follow_writes(visit))
        if cause:
            visit.confirm_own_requests()
            raise TrialFailed("setup_failed", f"the set-up call {call.tool} failed: {cause}")
        if "readOnly" not in tool.annotations:
            visit.note_a_write()
        self._setup_ran.append(call.tool)
        return True
