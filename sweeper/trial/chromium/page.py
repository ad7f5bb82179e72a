"""A trial's dealings with its tab: open, settle, set up, execute and observe."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from sweeper.settings.arm import Arm
from sweeper.settings.declarations import TrialSettings
from sweeper.store.records import Denial, is_declared
from sweeper.suite.manifest import Manifest, Tool, is_in
from sweeper.suite.types import ExpectedCall, SetupCall
from sweeper.text.storable import storable
from sweeper.trial.chromium.changes import background_changes, changes_after_call
from sweeper.trial.chromium.site import Site, load_state
from sweeper.trial.page import Trace
from sweeper.trial.results import PENDING_FORM, reported_error
from sweeper.trial.shown import as_shown
from sweeper.trial.stages import Stages, TrialFailed
from sweeper.trial.transcript import Absent, Listed, Observed, Returned
from sweeper_browser.address import origin_of
from sweeper_browser.protocol import PageTool, ToolResponse, Unreachable
from sweeper_browser.tab import Tab

_AFTER_A_CALL = 0.25
"""Real pages navigate some 100 ms after a tool has returned."""


class ChromiumPage:
    def __init__(
        self, tab: Tab, site: Site, arm: Arm, settings: TrialSettings, stages: Stages
    ) -> None:
        self._tab = tab
        self._site = site
        self._arm = arm
        self._settings = settings
        self._stages = stages
        self._url = ""
        self._setup_ran: list[str] = []
        self._page_tools: dict[tuple[str, str | None], PageTool] = {}
        """By the name that the judge was shown, and the frame."""
        self._refusals_before_call: int | None = None

    async def open(
        self, url: str | None, setup: Sequence[SetupCall], needed: list[ExpectedCall]
    ) -> Listed:
        self._url = self._site.address(self._arm, url)
        self._stages.current = "load"
        await self._load(self._tab)
        for done, call in enumerate(setup):
            await self._settle(setup[:done], [ExpectedCall(tool=call.tool)])
            if not self._settings.no_execute and not await self._set_up(call):
                break
        await self._settle(setup, needed)
        await self._confirm_served()
        self._confirm_own_requests()
        return self._listed()

    async def list_tools(self, needed: list[ExpectedCall]) -> Listed:
        """The old tools may linger after a call, so no remembered state is trusted here."""
        self._stages.current = "settle"
        brief = min(_AFTER_A_CALL, self._settings.settle)
        with self._loading():
            await self._tab.settle(brief)
            if not self._offers_any(needed):
                await self._tab.settle(self._settings.settle, lambda: self._offers_any(needed))
                await self._tab.settle(brief)
        return self._listed()

    async def explain_absence(self, missing: list[ExpectedCall]) -> Absent:
        await self._site.browser.confirm_alive()
        if not self._tab.tools():
            await self._site.browser.confirm_webmcp()
        await self._confirm_served(scripts=True)
        if any(call.tool in self._arm.withheld for call in missing):
            return Absent("withheld")
        with self._loading():
            if cause := await self._tab.unsupported():
                return Absent("unsupported", cause)
            hidden = await self._tab.listed() - {tool.name for tool in self._tab.tools()}
        undiscovered = any(self._page_name(call.tool) in hidden for call in missing)
        return Absent("undiscovered" if undiscovered else "missing")

    async def call(self, tool: Tool, arguments: dict[str, Any], *, graded: bool) -> Returned:
        page_tool = self._page_tools[tool.name, tool.frame]
        if not self._settings.may_execute(page_tool.annotations):
            return Returned("held_back")
        self._stages.current = "execute"
        if graded:
            self._confirm_own_requests()
            self._refusals_before_call = len(self._tab.refusals)
            with self._loading():
                await self._tab.mark()
        started = time.monotonic()
        returned = await self._invoke(page_tool, arguments)
        return replace(returned, milliseconds=round((time.monotonic() - started) * 1000))

    async def observe(self) -> Observed:
        self._stages.current = "observe"
        changed = await changes_after_call(self._tab, self._settings, self._background)
        if not changed:
            await self._site.browser.confirm_alive()
        return Observed(None if changed is None else tuple(sorted(changed)[:10]))

    async def leave(self, *, missed: bool) -> Trace:
        self._confirm_own_requests()
        screenshot = None
        if missed:
            await self._confirm_no_outage()
            if self._settings.screenshots == "failures":
                with self._stages.paused():
                    screenshot = await self._tab.screenshot()
        before = self._refusals_before_call
        denials = (
            Denial(
                kind=refusal.kind,
                target=storable(self._site.portless(refusal.target)),
                after_call=before is not None and index >= before,
            )
            for index, refusal in enumerate(self._tab.refusals)
        )
        return Trace(
            setup=tuple(self._setup_ran),
            denials=tuple(denials),
            console_errors=tuple(self._tab.console_errors),
            failed_registrations=tuple(self._tab.failed_registrations),
            screenshot=screenshot,
        )

    def _listed(self) -> Listed:
        found = self._tab.tools()
        shown = as_shown(list(map(self._site.described, found)), self._arm)
        self._page_tools |= {(tool.name, tool.frame): found[at] for at, tool in shown.items()}
        return Listed(Manifest(tools=tuple(shown.values())))

    def _confirm_own_requests(self) -> None:
        """A page that could not reach its own server before the graded call was not measured."""
        own, declared = origin_of(self._url) + "/", self._site.expected_denials
        for refusal in self._tab.refusals[: self._refusals_before_call]:
            lost = refusal.kind == "network" and refusal.target.startswith(own)
            if lost and not is_declared(self._site.portless(refusal.target), declared):
                raise TrialFailed("page_unreachable", f"{refusal.target} failed on the network")

    async def _confirm_no_outage(self) -> None:
        """A call that went wrong and needed the page's server is a miss only if that is up."""
        if self._refusals_before_call is not None and self._tab.has_requested(origin_of(self._url)):
            self._stages.current = "execute"
            with self._loading():
                if await self._tab.met_outage():
                    raise Unreachable("the site went down during the call")
            async with self._site.browser.fresh_tab() as tab:
                await self._load(tab)

    async def _load(self, tab: Tab) -> None:
        with self._loading(tab):
            await tab.load(self._url)
            await tab.confirm_served()

    async def _confirm_served(self, *, scripts: bool = False) -> None:
        """A script may send the page on to an error. After a call, that is the call's doing."""
        if self._refusals_before_call is None and (scripts or self._tab.navigations > 1):
            with self._loading():
                await self._tab.confirm_served(scripts=scripts)

    @contextmanager
    def _loading(self, tab: Tab | None = None) -> Iterator[None]:
        """The deadline for anything that waits for a page to load or to answer."""
        settling = 0 if self._stages.current == "load" else 6 * self._settings.settle
        seconds = self._settings.load_timeout + settling
        try:
            with (tab or self._tab).time_limit(seconds) as scope:
                yield
        except Unreachable as error:
            raise TrialFailed("page_unreachable", str(error)) from error
        if scope.cancelled_caught:
            raise TrialFailed("page_unreachable", f"the page did not load in {seconds:g} s")

    async def _settle(self, setup: Sequence[SetupCall], needed: list[ExpectedCall]) -> None:
        self._stages.current = "settle"
        tab, settled, start = self._tab, self._site.settled, (self._url, repr(setup))

        def ready() -> bool:
            state = load_state(tab.tools(), tab.navigations)
            return settled.has(start, state) and self._offers_any(needed)

        with self._loading():
            await tab.settle(self._settings.settle, ready)
        settled.add(start, load_state(tab.tools(), tab.navigations))

    def _offers_any(self, needed: list[ExpectedCall]) -> bool:
        return not needed or any(self._page_tool(call.tool, call.frame) for call in needed)

    def _page_name(self, suite_name: str) -> str:
        return self._arm.page_names.get(suite_name, suite_name)

    def _page_tool(self, suite_name: str, frame: str | None = None) -> PageTool | None:
        twins = (tool for tool in self._tab.tools() if tool.name == self._page_name(suite_name))
        return next((t for t in twins if is_in(frame, self._site.described(t).frame)), None)

    async def _set_up(self, call: SetupCall) -> bool:
        """Run one set-up call. False if the page may not use WebMCP, which is an outcome."""
        self._stages.current = "setup"
        tool = self._page_tool(call.tool)
        if tool is None:
            await self._confirm_served(scripts=True)
            with self._loading():
                if await self._tab.unsupported():
                    return False
            self._confirm_own_requests()
            raise TrialFailed("setup_failed", f"the page has no set-up tool {call.tool}")
        if not self._settings.may_execute(tool.annotations):
            detail = f"The set-up call {call.tool} is consequential. Pass --allow-consequential."
            raise TrialFailed("setup_failed", detail, fatal=True)
        returned = await self._invoke(tool, call.args)
        if cause := returned.error or reported_error(returned.result, expected=False):
            self._confirm_own_requests()
            raise TrialFailed("setup_failed", f"the set-up call {call.tool} failed: {cause}")
        self._setup_ran.append(call.tool)
        return True

    async def _invoke(self, tool: PageTool, arguments: dict[str, Any]) -> Returned:
        seconds = self._settings.tool_timeout
        response = ToolResponse("failed", error=f"the tool did not answer in {seconds:g} s")
        with self._tab.time_limit(seconds):
            answer = await self._tab.invoke(tool, arguments)
            if answer.status == "gone":
                # A page that renders again takes its tools down and puts them back.
                await self._tab.settle(self._settings.settle, lambda: bool(self._again(tool)))
                answer = await self._tab.invoke(self._again(tool) or tool, arguments)
            response = answer
        if response.status in ("completed", "waiting"):
            waiting = response.status == "waiting"
            return Returned("completed", PENDING_FORM if waiting else response.output)
        await self._site.browser.confirm_alive()
        if response.status == "gone":
            return Returned("gone", error=f"the page removed {tool.name} before the call")
        return Returned("failed", error=response.error)

    def _again(self, tool: PageTool) -> PageTool | None:
        same = (t for t in self._tab.tools() if (t.name, t.top) == (tool.name, tool.top))
        return next((t for t in same if t.top or t.frame_url == tool.frame_url), None)

    async def _background(self) -> set[str]:
        site = self._site
        async with site.background_lock:
            if self._url not in site.background:
                async with site.browser.fresh_tab() as tab:
                    await self._load(tab)
                    with self._loading(tab):
                        found = await background_changes(tab, self._settings.settle)
                        site.background[self._url] = found
        return site.background[self._url]
