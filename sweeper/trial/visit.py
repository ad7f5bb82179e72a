"""A trial's dealings with its tab: open, settle, set up, execute and observe."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from sweeper.analysis.scoring import Score
from sweeper.model.manifest import is_in
from sweeper.model.records import Denial, is_declared
from sweeper.model.results import PENDING_FORM, is_empty, reported_error
from sweeper.model.suite import ExpectedCall, SetupCall
from sweeper.trial.bench import Bench
from sweeper.trial.memory import look_of
from sweeper.trial.observe import find_restless, observe
from sweeper.trial.offer import Offer, make_offer, origin_and_frame
from sweeper.trial.stages import Stages, TrialFailed
from sweeper_browser.address import origin_of
from sweeper_browser.protocol import Invocation, PageTool, Tab, Unreachable

_AFTER_A_CALL = 0.25
"""Real pages navigate some 100 ms after a tool has returned."""


@dataclass(frozen=True)
class Effect:
    result: Any = None
    miss: Score | None = None
    changed: tuple[str, ...] = ()
    milliseconds: int | None = None


class Visit:
    def __init__(self, tab: Tab, bench: Bench, arm: str, url: str | None, stages: Stages) -> None:
        self.tab = tab
        self.setup_ran: list[str] = []
        self._bench = bench
        self._settings = bench.settings
        self._arm = bench.settings.arms[arm]
        self._url = bench.address(arm, url)
        self._stages = stages
        self._refusals_before_call: int | None = None

    def offer(self) -> Offer:
        return make_offer(self.tab.tools(), self._arm, self._bench)

    async def open(self, setup: tuple[SetupCall, ...], needed: list[ExpectedCall]) -> Offer:
        """Load the page, run the set-up calls, and wait until its tools have settled."""
        self._stages.current = "load"
        await self._load(self.tab)
        for done, call in enumerate(setup):
            await self._settle(setup[:done], [ExpectedCall(tool=call.tool)])
            if self._settings.executes and not await self._set_up(call):
                break
        await self._settle(setup, needed)
        await self._confirm_served()
        return self.offer()

    async def after_step(self, needed: list[ExpectedCall]) -> Offer:
        """The old tools may linger after a call, so no remembered manifest is trusted here."""
        self._stages.current = "settle"
        brief = min(_AFTER_A_CALL, self._settings.settle)
        with self._loading():
            await self.tab.settle(brief)
            if not self._offers_any(needed):
                await self.tab.settle(self._settings.settle, lambda: self._offers_any(needed))
                await self.tab.settle(brief)
        return self.offer()

    async def explain_absence(self, missing: list[ExpectedCall]) -> Score:
        """Why the browser offers none of these tools, or with none given, no tool at all."""
        await self._bench.browser.confirm_alive()
        if not self.tab.tools():
            await self._bench.browser.confirm_webmcp()
        await self._confirm_served(scripts=True)
        names = " or ".join(dict.fromkeys(call.label for call in missing)) or "tools"
        if any(call.tool in self._arm.withheld for call in missing):
            return Score("not_registered", f"this arm withholds {names}")
        with self._loading():
            if cause := await self.tab.unsupported():
                return Score("not_supported", cause)
            hidden = await self.tab.listed() - {tool.name for tool in self.tab.tools()}
        if any(self._page_name(call.tool) in hidden for call in missing):
            return Score("not_discovered", f"the page lists {names} but the browser does not")
        return Score("not_registered", f"the settled page has no {names}")

    def may_execute(self, tool: PageTool) -> bool:
        held_back = "consequential" in tool.annotations and not self._settings.allow_consequential
        return self._settings.executes and not held_back

    async def execute(self, tool: PageTool, arguments: dict[str, Any], *, graded: bool) -> Effect:
        self._stages.current = "execute"
        if graded:
            self.confirm_own_requests()
            self._refusals_before_call = len(self.tab.refusals)
            with self._loading():
                await self.tab.mark()
        started = time.monotonic()
        result, miss = await self._invoke(tool, arguments)
        milliseconds = round((time.monotonic() - started) * 1000)
        if miss or not graded or not is_empty(result):
            return Effect(result, miss, (), milliseconds)
        self._stages.current = "observe"
        changed = await observe(self.tab, self._bench, self._restless)
        if changed is None:
            miss = Score("exec_error", "the page stopped answering after the call")
        elif not changed:
            miss = Score("silent_fail", "the result is empty and nothing on the page changed")
        return Effect(result, miss, tuple(sorted(changed or ())[:10]), milliseconds)

    def confirm_own_requests(self) -> None:
        """A page that could not reach its own server before the graded call was not measured."""
        own, declared = origin_of(self._url) + "/", self._bench.start.expected_denials
        for refusal in self.tab.refusals[: self._refusals_before_call]:
            lost = refusal.kind == "network" and refusal.target.startswith(own)
            if lost and not is_declared(self._bench.portless(refusal.target), declared):
                raise TrialFailed("page_unreachable", f"{refusal.target} failed on the network")

    async def confirm_no_outage(self) -> None:
        """A call that went wrong and needed the page's server is a miss only if that is up."""
        if self._refusals_before_call is not None and self.tab.has_requested(origin_of(self._url)):
            self._stages.current = "execute"
            with self._loading():
                if await self.tab.met_outage():
                    raise Unreachable("the site went down during the call")
            async with self._bench.browser.fresh_tab() as tab:
                await self._load(tab)

    def denials(self) -> tuple[Denial, ...]:
        before = self._refusals_before_call
        return tuple(
            Denial(
                kind=refusal.kind,
                target=self._bench.storable(self._bench.portless(refusal.target)),
                after_call=before is not None and index >= before,
            )
            for index, refusal in enumerate(self.tab.refusals)
        )

    async def _load(self, tab: Tab) -> None:
        with self._loading(tab):
            await tab.load(self._url)
            await tab.confirm_served()

    async def _confirm_served(self, *, scripts: bool = False) -> None:
        """A script may send the page on to an error. After a call, that is the call's doing."""
        if self._refusals_before_call is None and (scripts or self.tab.navigations > 1):
            with self._loading():
                await self.tab.confirm_served(scripts=scripts)

    @contextmanager
    def _loading(self, tab: Tab | None = None) -> Iterator[None]:
        """The deadline for anything that waits for a page to load or to answer."""
        settling = 0 if self._stages.current == "load" else 6 * self._settings.settle
        seconds = self._settings.load_timeout + settling
        try:
            with (tab or self.tab).patience(seconds) as scope:
                yield
        except Unreachable as error:
            raise TrialFailed("page_unreachable", str(error)) from error
        if scope.cancelled_caught:
            raise TrialFailed("page_unreachable", f"the page did not load in {seconds:g} s")

    async def _settle(self, setup: tuple[SetupCall, ...], needed: list[ExpectedCall]) -> None:
        self._stages.current = "settle"
        memory, situation = self._bench.memory, (self._url, repr(setup))

        def ready() -> bool:
            look = look_of(self.tab.tools(), self.tab.navigations)
            return memory.is_settled(situation, look) and self._offers_any(needed)

        with self._loading():
            await self.tab.settle(self._settings.settle, ready)
        memory.learn(situation, look_of(self.tab.tools(), self.tab.navigations))

    def _offers_any(self, needed: list[ExpectedCall]) -> bool:
        return not needed or any(self._page_tool(call.tool, call.frame) for call in needed)

    def _page_name(self, suite_name: str) -> str:
        return self._arm.page_names.get(suite_name, suite_name)

    def _page_tool(self, suite_name: str, frame: str | None = None) -> PageTool | None:
        twins = (tool for tool in self.tab.tools() if tool.name == self._page_name(suite_name))
        return next((t for t in twins if is_in(frame, origin_and_frame(t, self._bench)[1])), None)

    async def _set_up(self, call: SetupCall) -> bool:
        """Run one set-up call. False if the page may not use WebMCP, which is an outcome."""
        self._stages.current = "setup"
        tool = self._page_tool(call.tool)
        if tool is None:
            await self._confirm_served(scripts=True)
            with self._loading():
                if await self.tab.unsupported():
                    return False
            self.confirm_own_requests()
            raise TrialFailed("setup_failed", f"the page has no set-up tool {call.tool}")
        if not self.may_execute(tool):
            detail = f"The set-up call {call.tool} is consequential. Pass --allow-consequential."
            raise TrialFailed("setup_failed", detail, fatal=True)
        result, miss = await self._invoke(tool, call.args)
        if cause := miss.reason if miss else reported_error(result, expected=False):
            self.confirm_own_requests()
            raise TrialFailed("setup_failed", f"the set-up call {call.tool} failed: {cause}")
        self.setup_ran.append(call.tool)
        return True

    async def _invoke(self, tool: PageTool, arguments: dict[str, Any]) -> tuple[Any, Score | None]:
        browser, seconds = self._bench.browser, self._settings.tool_timeout
        invocation = Invocation("failed", error=f"the tool did not answer in {seconds:g} s")
        with self.tab.patience(seconds):
            answer = await self.tab.invoke(tool, arguments)
            if answer.status == "gone":
                # A page that renders again takes its tools down and puts them back.
                await self.tab.settle(self._settings.settle, lambda: bool(self._again(tool)))
                answer = await self.tab.invoke(self._again(tool) or tool, arguments)
            invocation = answer
        if invocation.status in ("completed", "waiting"):
            return PENDING_FORM if invocation.status == "waiting" else invocation.output, None
        await browser.confirm_alive()
        if invocation.status == "gone":
            return None, Score("not_registered", f"the page removed {tool.name} before the call")
        return None, Score("exec_error", invocation.error)

    def _again(self, tool: PageTool) -> PageTool | None:
        same = (t for t in self.tab.tools() if (t.name, t.top) == (tool.name, tool.top))
        return next((t for t in same if t.top or t.frame_url == tool.frame_url), None)

    async def _restless(self) -> set[str]:
        memory = self._bench.memory
        async with memory.studying:
            if self._url not in memory.restless:
                async with self._bench.browser.fresh_tab() as tab:
                    await self._load(tab)
                    with self._loading(tab):
                        memory.restless[self._url] = await find_restless(tab, self._bench)
        return memory.restless[self._url]
