"""The Page of a real trial: it makes each move in a tab of Chromium."""

import math
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from typing import Any

import anyio

from sweeper.errors import did_you_mean
from sweeper.suite.manifest import Manifest, Tool
from sweeper.suite.types import ExpectedCall, PageCheck, SetupCall
from sweeper.text.storable import storable
from sweeper.trial.chromium.changes import await_requests, changes_after_call, wait_while_busy
from sweeper.trial.chromium.checking import bad_check, read_page
from sweeper.trial.chromium.lending import lend
from sweeper.trial.chromium.visit import Visit
from sweeper.trial.evidence.errors import reported_error
from sweeper.trial.evidence.first_rules import error_v1
from sweeper.trial.page import Deed, Trace
from sweeper.trial.shown import as_shown, is_hidden, kept_from_judge
from sweeper.trial.stages import TrialFailed
from sweeper.trial.transcript import (
    STOPPED_ANSWERING,
    Absent,
    Checked,
    Listed,
    Observed,
    Reading,
    Returned,
    Viewed,
)
from sweeper_browser.protocol import PageTool
from sweeper_judge.protocol import Call

_AFTER_A_CALL = 0.25
"""Real pages swap their tools some 100 ms after one has returned."""
_NAVIGATION_WINDOW = 0.15
"""A navigation that starts this soon after a call has returned is the call's doing."""
_ACTION_SECONDS = 5


class ChromiumPage:
    def __init__(self, visit: Visit) -> None:
        self._visit = visit
        self._tab, self._site, self._settings = visit.tab, visit.site, visit.settings
        self._setup_ran: list[str] = []
        self._hidden: dict[str, None] = {}
        self._page_tools: dict[tuple[str, str | None], PageTool] = {}
        """By the name that the judge was shown, and the frame."""

    async def open(
        self, url: str | None, setup: Sequence[SetupCall], needed: list[ExpectedCall]
    ) -> Listed:
        visit = self._visit
        await visit.load(url)
        for done, call in enumerate(setup):
            await visit.settle(setup[:done], [ExpectedCall(tool=call.tool)])
            if not self._settings.no_execute and not await self._set_up(call):
                break
        await visit.settle(setup, needed)
        listed = self._listed()
        await visit.confirm_served()
        visit.confirm_own_requests()
        return listed

    async def list_tools(self, needed: list[ExpectedCall]) -> Listed:
        """The old tools may linger after a call, so no remembered state is trusted here."""
        visit, tab, settings = self._visit, self._tab, self._settings
        visit.stages.current = "settle"
        brief, waits = min(_AFTER_A_CALL, settings.settle), self._site.rules > 1
        give_up = time.monotonic() + settings.tool_timeout

        async def was_busy() -> bool:
            return waits and await wait_while_busy(tab, give_up - time.monotonic())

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
            if visit.offers_any(needed) or not waits or time.monotonic() > give_up:
                break
            if not (await was_busy() or (moves and (await visit.background()).left_of(moves))):
                break
        return self._listed()

    async def explain_absence(self, missing: list[ExpectedCall]) -> Absent:
        visit, tab = self._visit, self._tab
        await self._site.browser.confirm_alive()
        if not tab.tools():
            await self._site.browser.confirm_webmcp()
        await visit.confirm_served(scripts=True)
        if kept := kept_from_judge(missing, visit.arm, self._hidden):
            return kept
        with visit.loading():
            if cause := await tab.inspector.unsupported():
                return Absent("unsupported", cause)
            unseen = await tab.inspector.listed() - {tool.name for tool in tab.tools()}
            if any(visit.arm.page_names.get(call.tool, call.tool) in unseen for call in missing):
                return Absent("undiscovered")
            outdated = not tab.tools() and await tab.inspector.uses_only_the_removed_api()
        stuck = "its getTools() does not answer" * (None in unseen)
        return Absent("removed_api" if outdated else "missing", stuck)

    async def call(self, tool: Tool, arguments: dict[str, Any], *, graded: bool) -> Returned:
        page_tool = self._page_tools[tool.name, tool.frame]
        if not self._settings.may_execute(page_tool.annotations):
            return Returned("held_back")
        self._visit.stages.current = "execute"
        await self._visit.mark(graded=graded)
        started = time.monotonic()
        returned = await self._visit.invoke(page_tool, arguments)
        return replace(returned, milliseconds=round((time.monotonic() - started) * 1000))

    async def observe(self, *, closely: bool) -> Observed:
        self._visit.stages.current = "observe"
        seen = await (self._observe_closely() if closely else self._observe_briefly())
        if seen.changed is None or (closely and not seen.changed):
            await self._site.browser.confirm_alive()
        return seen

    async def read_checks(self, checks: Sequence[PageCheck], *, before: bool) -> Checked:
        unread = (Reading("not_run"),) * len(checks)
        if self._settings.no_execute:
            return Checked(unread)
        self._visit.stages.current = "verify"
        if not before:
            # Only the last reading would decide, so there is just that one.
            await wait_while_busy(self._tab, self._settings.tool_timeout)
            with self._tab.time_limit(self._settings.settle):
                await anyio.sleep_forever()
            seen = await self._observe_briefly(0)
            if seen.changed is None:
                await self._site.browser.confirm_alive()
                return Checked(unread, STOPPED_ANSWERING)
            if seen.error_page or self._tab.is_blocked:
                return Checked(unread, seen.error_page)
            with self._tab.time_limit(self._settings.load_timeout):
                await self._tab.settle(0)
        return Checked(tuple([await self._read(check, before=before) for check in checks]))

    async def view(self) -> Viewed:
        self._visit.stages.current = "view"
        with self._visit.loading():
            title, snapshot = await self._tab.hands.snapshot()
        found = (self._tab.inspector.url, title, snapshot)
        return Viewed(*(storable(self._site.portless(text), math.inf) for text in found))

    async def act(self, call: Call) -> Returned:
        if self._settings.no_execute:
            return Returned("held_back")
        self._visit.stages.current = "execute"
        await self._visit.mark(graded=True)
        seconds = min(self._settings.tool_timeout, _ACTION_SECONDS)
        error = await self._tab.hands.act(call.name, call.arguments, seconds)
        return Returned("failed", error=error) if error else Returned("completed", "done")

    async def lend(self, use: Callable[[str, str], Awaitable[None]]) -> list[Deed]:
        return await lend(self._visit, use, self._listed)

    async def links(self) -> tuple[str, list[tuple[str, str]]]:
        with self._visit.loading():
            found = await self._tab.inspector.links()
        return self._tab.inspector.url, found

    async def leave(self, *, missed: bool) -> Trace:
        self._visit.confirm_own_requests()
        screenshot = None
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

    def _listed(self, tools: Sequence[PageTool] | None = None) -> Listed:
        found = []
        for tool in self._tab.tools() if tools is None else tools:
            self._site.known_tools.add(tool.name)
            if is_hidden(tool.annotations, self._site.rules):
                self._hidden[tool.name] = None
            else:
                found.append(tool)
        shown = as_shown(list(map(self._site.described, found)), self._visit.arm, self._site.rules)
        self._page_tools |= {(tool.name, tool.frame): found[at] for at, tool in shown.items()}
        return Listed(Manifest(tools=tuple(shown.values())))

    async def _observe_briefly(self, seconds: float = _NAVIGATION_WINDOW) -> Observed:
        tab, portless = self._tab, self._site.portless
        with tab.time_limit(seconds + self._settings.tool_timeout):
            await tab.linger(seconds)
            return Observed(
                error_page=await self._visit.error_page(),
                exchanges=tuple(replace(e, target=portless(e.target)) for e in tab.exchanges),
                dialogs=tuple(tab.activity.dialogs),
                mishaps=tuple(tab.activity.mishaps),
            )
        return Observed(None)

    async def _observe_closely(self) -> Observed:
        tab, portless = self._tab, self._site.portless
        changed = await changes_after_call(tab, self._settings, self._visit.background)
        if changed is None:
            return Observed(None)
        labels = tuple(sorted(map(portless, changed))[:10])
        if self._site.rules == 1:
            return Observed(tuple(label for label in labels if not label.startswith("scroll")))
        waited = False
        with tab.time_limit(self._settings.tool_timeout):
            waited = await await_requests(tab)
        seen = await self._observe_briefly(_NAVIGATION_WINDOW * waited)
        if seen.changed is None:
            return seen
        with self._visit.loading():
            alerts = tuple(await tab.signs("alerts"))
        background = await self._visit.background()
        own = (
            replace(e, target=portless(e.target))
            for e in tab.exchanges
            if e.label not in background
        )
        return replace(seen, changed=labels, exchanges=tuple(own), alerts=alerts)

    async def _read(self, check: PageCheck, *, before: bool) -> Reading:
        settings = self._settings
        if check.call is None:
            seconds = min(max(settings.settle, 1), settings.tool_timeout) if before else None
            return await read_page(
                check, self._tab, seconds or settings.tool_timeout, before=before
            )
        name, needed = check.call.tool, [ExpectedCall(tool=check.call.tool)]
        if not before:
            with self._visit.loading():
                await self._tab.settle(settings.settle, lambda: self._visit.offers_any(needed))
        if (tool := self._visit.page_tool(name)) and not settings.may_execute(tool.annotations):
            raise bad_check(check, "that tool is consequential. Pass --allow-consequential.")
        if before and not (tool and "readOnly" in tool.annotations):
            return Reading("not_run")
        if tool:
            returned = await self._visit.invoke(tool, check.call.args)
            return Reading("failed" if returned.error else "read", returned.result, returned.error)
        if name in self._site.known_tools:
            return Reading("failed", error="the page does not offer that tool")
        hint = did_you_mean(name, sorted(self._site.known_tools))
        problem = f"neither the page nor the suite has that tool. {hint}"
        raise bad_check(check, problem, fatal=hint.startswith("Did you mean"))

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
        if not self._settings.may_execute(tool.annotations):
            detail = f"The set-up call {call.tool} is consequential. Pass --allow-consequential."
            raise TrialFailed("setup_failed", detail, fatal=True)
        dialogs = len(self._tab.activity.dialogs)
        returned = await visit.invoke(tool, call.args)
        if self._site.rules == 1:
            cause = error_v1(returned.result, expected=False)
        elif any(dialog.declined for dialog in self._tab.activity.dialogs[dialogs:]):
            cause = "it asked a question in a dialog, which was declined"
        else:
            cause = reported_error(returned.result)
        if cause := returned.error or cause:
            visit.confirm_own_requests()
            raise TrialFailed("setup_failed", f"the set-up call {call.tool} failed: {cause}")
        self._setup_ran.append(call.tool)
        return True
